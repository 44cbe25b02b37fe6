"""The agent's notebooks against their limits, the writes that wait for approval, and its memory provider."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exporter.base.errors import Unknown
from exporter.base.files import MAX_TEXT_BYTES, list_folder, stat_file
from exporter.hermes.config import Unresolved
from exporter.hermes.fields import Fields, to_number
from exporter.model.metrics import gauge
from exporter.probes.gateway.liveness import known_gateway
from exporter.sdk.source import Context, Finding, Section, Source, Symptoms, unknown_part
from exporter.settings import values as v
from exporter.settings.fields import setting, source_settings
from exporter.sources.memory import issues
from exporter.sources.memory.activation import SETUPS, TURNS
from exporter.sources.memory.notebooks import Count, Notebook, parse_notebook
from exporter.sources.memory.provider import TROUBLES, read_provider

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


@source_settings("memory")
class MemorySettings:
    stuck_after: float = setting("3d", v.duration(60), "How long a write may wait for approval.")


USED = gauge("memory_used_characters", "Characters in the memory file, as Hermes counts them.", "file")
LIMIT = gauge("memory_limit_characters", "The memory file's limit.", "file")
ENTRIES = gauge("memory_entries", "Entries in the memory file.", "file", detail=True)
LARGEST_ENTRY = gauge(
    "memory_largest_entry_characters", "Characters in the memory file's largest entry.", "file", detail=True
)
LAST_WRITE = gauge("memory_last_write_timestamp_seconds", "When the memory file was last written.", "file", detail=True)
PROJECTED = gauge(
    "memory_projected_characters",
    "The memory file's characters if every waiting addition were approved.",
    "file",
    detail=True,
)
PENDING = gauge("memory_pending_writes", "Writes that wait for approval.", "queue")
OLDEST_PENDING = gauge(
    "memory_oldest_pending_write_timestamp_seconds", "When the oldest waiting write was made.", "queue", detail=True
)
APPROVAL = gauge("memory_write_approval", "1 if writes need the owner's approval.", "queue", detail=True)


class _Book(NamedTuple):
    file: str
    target: str
    enabled_key: str
    limit_key: str
    default_limit: int


_BOOKS = (
    _Book("MEMORY.md", "memory", "memory.memory_enabled", "memory.memory_char_limit", 2200),
    _Book("USER.md", "user", "memory.user_profile_enabled", "memory.user_char_limit", 1375),
)


def read(context: Context) -> Iterator[Finding]:
    if not isinstance(context.config.get("memory"), dict | None):
        raise Unknown("config.yaml has a bad memory section")
    queues = {queue: read_queue(context, queue) for queue in ("memory", "skills")}
    for book in _BOOKS:
        if context.config.flag(book.enabled_key, default=True):
            yield from _notebook(context, book, queues["memory"])
    for queue, writes in queues.items():
        oldest = min((write.created_at for write in writes), default=None)
        yield PENDING(len(writes), queue=queue)
        yield OLDEST_PENDING(oldest, queue=queue)
        yield APPROVAL(context.config.flag(f"{queue}.write_approval", default=False), queue=queue)
        if oldest and context.now - oldest > context.settings.of(MemorySettings).stuck_after:
            yield issues.MEMORY_WRITES_STUCK(queue, name=queue, since=oldest)
    yield from read_provider(context)


def _notebook(context: Context, book: _Book, waiting: Sequence[Write]) -> Iterator[Finding]:
    path, file = context.path / "memories" / book.file, book.file
    count = _count(context, context.files.parse(path, parse_notebook, MAX_TEXT_BYTES) or Notebook())
    status = stat_file(path)
    yield LAST_WRITE(status.st_mtime if status else None, file=file)
    if count is None:
        yield issues.MEMORY_NOT_UTF8(file, name=file)
    else:
        yield USED(count.characters, file=file)
        yield ENTRIES(count.entries, file=file)
        yield LARGEST_ENTRY(count.largest_entry, file=file)
        additions = [write.added_characters for write in waiting if write.target == book.target]
        yield PROJECTED(count.with_additions(filter(None, additions)) if any(additions) else None, file=file)
    try:
        limit = to_number(context.config.get(book.limit_key, book.default_limit))
    except Unresolved as error:
        yield from unknown_part(str(error), file)
        return
    if limit is None or limit <= 0:
        yield issues.MEMORY_BAD_LIMIT(file, name=file)
        return
    yield LIMIT(limit, file=file)
    if count and count.characters > limit:
        yield issues.MEMORY_OVER_LIMIT(file, name=file)


def _count(context: Context, notebook: Notebook) -> Count | None:
    if notebook.with_mark != notebook.without_mark and _engine_keeps_mark(context):
        return notebook.with_mark
    return notebook.without_mark


def _engine_keeps_mark(context: Context) -> bool:
    """Only engines that drop the mark record their version, or keep copies of the config."""
    gateway = known_gateway(context) or known_gateway(context.of(context.home.root))
    if gateway and gateway.state:
        return gateway.state.code_version is None
    try:
        return stat_file(context.path / "backups" / "config") is None
    except Unknown:
        return False


SOURCE = Source(
    "memory",
    read,
    title="Memory",
    rank=100,
    section=Section.WORK,
    watches=(TROUBLES, SETUPS, TURNS),
    stores=("memories", "pending", "config.yaml"),
    symptoms={
        (issues.MEMORY_PROVIDER_ERRORS, issues.MEMORY_PROVIDER_UNAVAILABLE): Symptoms(
            r"plugins\.memory|_hermes_user_memory|agent\.memory"
        )
    },
)
