"""What the config says and when each section last changed, so that a change in spend can be set beside its cause."""

import os
from collections.abc import Iterator

import msgspec

from exporter.base.clean import clean
from exporter.base.errors import Unknown
from exporter.base.files import stat_file
from exporter.base.store import Format
from exporter.hermes.config import CONFIG_FILE, WRITTEN_BY_HERMES, HermesConfig, digest
from exporter.model.metrics import Sample, gauge
from exporter.sdk.source import Context

_MOST_SECTIONS = 200

MODEL = gauge("config_model_info", "The configured default model.", "provider", "model", detail=True)
SECTION_CHANGED = gauge(
    "config_section_changed_timestamp_seconds",
    "When a top-level section of config.yaml was last added, changed or removed, since the exporter first saw it.",
    "section",
    detail=True,
)


class _Sections(msgspec.Struct):
    salt: str = ""
    digests: dict[str, str] = {}
    changed_at: dict[str, float] = {}


SECTIONS_FORMAT = Format("config-sections", 1, _Sections)


def read_changes(context: Context) -> list[Sample]:
    try:
        config = context.config
        return context.files.remember((context.path, _facts), config.tree, lambda: list(_facts(context, config)))
    except Unknown:  # a broken file changes nothing
        return list(_changes(context.stored(SECTIONS_FORMAT).value))


def _facts(context: Context, config: HermesConfig) -> Iterator[Sample]:
    stored, file = context.stored(SECTIONS_FORMAT), stat_file(context.path / CONFIG_FILE)
    earlier = stored.value
    if file is None:  # nor does one that is moved away for a moment
        yield from _changes(earlier)
        return
    salt = earlier.salt or os.urandom(16).hex()
    sections = [(clean(str(name)), value) for name, value in config.tree.items() if name not in WRITTEN_BY_HERMES]
    digests = {name: digest(salt, value) for name, value in sections[:_MOST_SECTIONS]}
    changed = dict(digests.items() ^ earlier.digests.items()) if earlier.salt else {}
    when = min(file.st_mtime, context.now)
    stored.value = _Sections(salt, digests, earlier.changed_at | dict.fromkeys(changed, when))
    stored.save()
    yield from _changes(stored.value)
    if model := config.model:
        yield MODEL(1, provider=config.text("model.provider") or "auto", model=model)


def _changes(sections: _Sections) -> Iterator[Sample]:
    return (SECTION_CHANGED(time, section=name) for name, time in sections.changed_at.items())
