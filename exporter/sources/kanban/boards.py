"""Finding the live boards."""

import contextlib
import re
from pathlib import Path

from exporter.base.errors import Unknown
from exporter.base.files import list_folder, stat_file
from exporter.hermes.fields import Fields
from exporter.sdk.source import Context

_SLUG = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_HOME_VARIABLE = "HERMES_KANBAN_HOME"


def live_boards(context: Context) -> dict[str, Path]:
    """Where each one's database is, or will be."""
    moved = (context.env.get(_HOME_VARIABLE) or context.environment.get(_HOME_VARIABLE, "")).strip()
    root = Path(moved).expanduser() if moved else context.path
    if moved and stat_file(root) is None:
        raise Unknown(f"{_HOME_VARIABLE} is not there")
    boards = {"default": root / "kanban.db"}
    for folder in list_folder(root / "kanban" / "boards"):
        if _SLUG.fullmatch(folder.name) and folder.is_dir() and not _is_archived(context, folder):
            boards.setdefault(folder.name, folder / "kanban.db")
    return boards


def _is_archived(context: Context, folder: Path) -> bool:
    with contextlib.suppress(Unknown):  # Hermes goes on dispatching a board whose description is damaged
        return bool(context.files.parse(folder / "board.json", _says_archived))
    return False


def _says_archived(data: bytes) -> bool:
    return bool(Fields.from_json(data, "board.json").raw("archived"))
