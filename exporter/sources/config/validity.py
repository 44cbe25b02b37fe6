"""Whether Hermes takes `config.yaml`. When it does not, it carries on with its defaults."""

from contextlib import suppress

import yaml

from exporter.base.errors import Unknown, Unsupported
from exporter.base.files import MAX_TEXT_BYTES, YAML_LOADER, stat_file
from exporter.hermes.config import CONFIG_FILE, Malformed, Unresolved
from exporter.hermes.logpattern import match_any, needles
from exporter.hermes.logtail import LogRecord, Watch
from exporter.hermes.timezone import zone_name, zone_named
from exporter.model.issues import Cause, Diagnosis, Issue
from exporter.model.metrics import gauge
from exporter.probes.causes.diagnose import FAULTS
from exporter.probes.cron.jobs import read_jobs
from exporter.probes.providers.failures import answers
from exporter.probes.version import hermes_version
from exporter.probes.version.number import order
from exporter.sdk.source import Context
from exporter.sources.config.issues import CONFIG_INVALID, NO_SUCH_PROVIDER, REPEATED_KEY, SYNTAX, TIMEZONE
from exporter.sources.config.patterns import CONFIG_REFUSED

_KNOWN_TO_REFUSE_REPEATS = (0, 22)  # an earlier release that does so shows it in its log

_LAST_FAULTS = 20

VALID = gauge("config_valid", "1 while Hermes can use all of its config.yaml.")


def _refusal(record: LogRecord) -> float | None:
    return None if match_any(CONFIG_REFUSED, record.text) is None else record.time


REFUSALS = Watch(needles(CONFIG_REFUSED), _refusal)


def config_issue(context: Context) -> Issue | None:
    def invalid(reason: str, evidence: str = "", *, critical: bool = False) -> Issue:
        file, why = stat_file(context.path / CONFIG_FILE), Diagnosis(Cause.CONFIG, evidence=evidence)
        return CONFIG_INVALID(reason=reason, since=file and file.st_ctime, critical=critical, diagnosis=why)

    try:
        _ = context.config
    except Malformed as error:
        return invalid(SYNTAX, f"{CONFIG_FILE}, line {error.args[1]}" if any(error.args[1:]) else "")
    repeats = context.files.parse(context.path / CONFIG_FILE, _repeats_a_key, MAX_TEXT_BYTES)
    if _was_refused(context):
        return invalid(REPEATED_KEY if repeats else SYNTAX)
    if repeats and (version := hermes_version(context)) and order(version.number) >= _KNOWN_TO_REFUSE_REPEATS:
        return invalid(REPEATED_KEY)
    if provider := _unknown_provider(context):
        return invalid(NO_SUCH_PROVIDER, provider, critical=True)
    try:
        zone = zone_name(context.files, context.profile)
    except Unresolved:
        return None  # the engine's own environment may well have it
    return CONFIG_INVALID(reason=TIMEZONE) if zone and not zone_named(zone) else None


def _unknown_provider(context: Context) -> str | None:
    """Only Hermes knows its providers: it has refused the configured one, and nothing has answered since."""
    with suppress(Unknown, Unsupported):
        provider = context.config.text("model.provider").lower()
        failures = [(each.time, each.diagnosis) for each in context.log(FAULTS).recent[-_LAST_FAULTS:]]
        failures += ((job.last_run_at or 0, job.diagnosis) for job in read_jobs(context) or () if job.diagnosis)
        times = [time for time, why in failures if (why.cause, why.provider) == (Cause.CONFIG, provider)]
        if provider and times and max(times) > max(answers(context).values(), default=0):
            return provider
    return None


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
