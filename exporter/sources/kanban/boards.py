"""Finding the live boards."""

import contextlib
import re
from pathlib import Path

from exporter.base.errors import Unknown
from exporter.base.files import list_folder, stat_file
from exporter.hermes.fields import Fields
from exporter.sdk.source import Context

_SLUG = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_ARCHIVED = re.compile(r"(.+)-\d{10}(?:-\d+)?")
_HOME_VARIABLE = "HERMES_KANBAN_HOME"


def find_boards(context: Context) -> dict[str, Path | None]:
    """Where each one's database is, or will be; `None` for one that was archived."""
    moved = (context.env.get(_HOME_VARIABLE) or context.environment.get(_HOME_VARIABLE, "")).strip()
    root = Path(moved).expanduser() if moved else context.path
    if moved and stat_file(root) is None:
        raise Unknown(f"{_HOME_VARIABLE} is not there")
    folders = root / "kanban" / "boards"
    put_away = (_ARCHIVED.fullmatch(folder.name) for folder in list_folder(folders / "_archived"))
    boards: dict[str, Path | None] = {match[1]: None for match in put_away if match}
    for folder in list_folder(folders):
        if _SLUG.fullmatch(folder.name) and folder.is_dir():
            boards[folder.name] = None if _is_archived(context, folder) else folder / "kanban.db"
    return {"default": None} | boards | {"default": root / "kanban.db"}  # it comes first, and always wins


def _is_archived(context: Context, folder: Path) -> bool:
    with contextlib.suppress(Unknown):  # Hermes goes on dispatching a board whose description is damaged
        return bool(context.files.parse(folder / "board.json", _says_archived))
    return False


def _says_archived(data: bytes) -> bool:
    return bool(Fields.from_json(data, "board.json").raw("archived"))
