"""Whether Hermes takes `config.yaml`. When it does not, it carries on with its defaults."""

from contextlib import suppress
from functools import lru_cache
from zoneinfo import ZoneInfo

import yaml

from exporter.base.errors import Unknown
from exporter.base.files import MAX_TEXT_BYTES, YAML_LOADER, stat_file
from exporter.hermes.config import CONFIG_FILE, Malformed, Unresolved
from exporter.hermes.logpattern import match_any, needles
from exporter.hermes.logtail import LogRecord, Watch
from exporter.model.metrics import gauge
from exporter.probes.version import hermes_version
from exporter.probes.version.number import order
from exporter.sdk.source import Context
from exporter.sources.config.issues import REPEATED_KEY, SYNTAX, TIMEZONE
from exporter.sources.config.patterns import CONFIG_REFUSED

_KNOWN_TO_REFUSE_REPEATS = (0, 22)  # an earlier release that does so shows it in its log

VALID = gauge("config_valid", "1 while Hermes can use all of its config.yaml.")


def _refusal(record: LogRecord) -> float | None:
    return None if match_any(CONFIG_REFUSED, record.text) is None else record.time


REFUSALS = Watch(needles(CONFIG_REFUSED), _refusal)


def why_invalid(context: Context) -> str | None:
    try:
        config = context.config
    except Malformed:
        return SYNTAX
    repeats = context.files.parse(context.path / CONFIG_FILE, _repeats_a_key, MAX_TEXT_BYTES)
    if _was_refused(context):
        return REPEATED_KEY if repeats else SYNTAX
    if repeats and (version := hermes_version(context)) and order(version.number) >= _KNOWN_TO_REFUSE_REPEATS:
        return REPEATED_KEY
    try:
        zone = config.get("timezone") or context.env.get("HERMES_TIMEZONE")
    except Unresolved:
        return None  # the engine's own environment may well have it
    return TIMEZONE if zone and not _is_zone(str(zone).strip()) else None


def _was_refused(context: Context) -> bool:
    """The engines' parsers differ from ours in corners, so their own word on the present file counts too."""
    with suppress(Unknown):
        if refusals := context.log(REFUSALS).recent:
            file = stat_file(context.path / CONFIG_FILE)
            return file is not None and refusals[-1] > file.st_ctime  # a copy moved back keeps its old mtime
    return False


def _repeats_a_key(data: bytes) -> bool:
    pending = [yaml.compose(data, YAML_LOADER)]
    while pending:
        node = pending.pop()
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif isinstance(node, yaml.MappingNode):
            if len({(key.tag, str(key.value)) for key, _ in node.value}) < len(node.value):
                return True
            pending += (value for _, value in node.value)
    return False


@lru_cache(maxsize=32)
def _is_zone(name: str) -> bool:
    try:
        return not name or bool(ZoneInfo(name))
    except (KeyError, ValueError, OSError):
        return False
