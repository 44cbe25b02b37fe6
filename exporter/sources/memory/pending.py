"""Memory and skill writes that wait for the owner's approval."""

from dataclasses import dataclass

from exporter.base.files import list_folder
from exporter.hermes.fields import Fields
from exporter.sdk.source import Context

_NAME = "a pending write"


@dataclass(frozen=True)
class Write:
    created_at: float
    target: str | None
    added_characters: int | None


def read_queue(context: Context, queue: str) -> list[Write]:
    paths = (path for path in list_folder(context.path / "pending" / queue) if path.suffix == ".json")
    return list(filter(None, (context.files.parse(path, _parse, name=_NAME) for path in paths)))


def _parse(data: bytes) -> Write:
    write = Fields.from_json(data, _NAME)
    created_at, payload = write.time("created_at"), write.child("payload")
    if created_at is None:
        raise write.bad("created_at")
    content = payload.raw("content")
    adds = write.text("action") == "add" and isinstance(content, str)
    return Write(created_at, payload.text("target"), len(str(content).strip()) if adds else None)
