"""Whether Hermes' config is still the accepted one: by our own baseline, or by the operator's command or report."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import tzinfo
from pathlib import Path

import msgspec

from exporter.base.clock import CLOCK_SLACK, HOUR, MINUTE
from exporter.base.errors import Unknown, Unsupported
from exporter.base.files import MB, decode_typed
from exporter.base.store import Stored
from exporter.model.metrics import gauge
from exporter.model.verdicts import SourceState
from exporter.sdk.background import Slow, answer_key
from exporter.sdk.profiles import is_main_profile
from exporter.sdk.remote import NO_ANSWER_YET
from exporter.sdk.script_json import TypedRecord, without_colours
from exporter.sdk.source import Context, Finding, PartlyRead, Source, Store
from exporter.sources.drift.baseline import BASELINE_FORMAT, Baseline, DriftSettings, baseline_path, compare
from exporter.sources.drift.issues import CONFIG_DRIFT

_COMMAND_DEADLINE = 30.0
_OLDEST_REPORT = 26 * HOUR  # room for a daily job
_LISTED_SECTIONS = 8


INFO = gauge("drift_info", "How drift is checked: baseline, command or report_file.", "method", detail=True)
CHANGED = gauge("drift_changed_keys", "Config keys that were added, removed or changed.")
TOTAL = gauge("drift_compared_keys", "Config keys that were compared.", detail=True)
BY_SECTION = gauge(
    "drift_section_changed_keys", "Changed keys in a top-level section of the config.", "section", detail=True
)
CHECKED = gauge("drift_checked_timestamp_seconds", "When the command or the report last checked.", detail=True)
ACCEPTED = gauge("drift_baseline_timestamp_seconds", "When the baseline was accepted.", detail=True)
REPORT = "the report"
_COUNT = r"(\d{1,3}(?:[,.]\d{3}){1,2}|\d{1,9})(?:\.0)?(?![.,]?\d)"
_CHANGED = re.compile(rf"\bkeys[_ -]?changed[ \t]{{0,20}}[=:][ \t]{{0,20}}{_COUNT}", re.IGNORECASE)
_TOTAL = re.compile(rf"\bkeys[_ -]?total[ \t]{{0,20}}[=:][ \t]{{0,20}}{_COUNT}", re.IGNORECASE)
_SECTION = re.compile(rf"^[ \t]*\[ ?\d+ ?\][^\n]{{1,200}}:[ \t]*{_COUNT}(?: [a-z ()]{{1,30}})?[ \t]*$", re.I | re.M)


class Drift(msgspec.Struct, frozen=True):
    changed: int
    total: int | None = None


CHECK = Slow("drift-check", Drift, _COMMAND_DEADLINE + 2)


def judge(exit_code: int, output: str) -> Drift:
    if exit_code not in (0, 1):
        raise Unknown("the check could not tell" if exit_code == 2 else f"the check ended with code {exit_code}")
    text = "\n".join(re.sub("[\xa0\ufffd]", " ", without_colours(output)).splitlines())
    stated, totals = _counts(_CHANGED, text), _counts(_TOTAL, text)
    total = totals[-1] if totals else None
    if exit_code == 0:
        if any(stated):
            raise Unknown("the check ended with 0 but counts changed keys")
        return Drift(0, total)
    changed = stated[-1] if stated else sum(_counts(_SECTION, text))
    if not changed:  # a script that crashes ends with 1 too
        raise Unknown("the check ended with 1 but gave no count")
    return Drift(changed, total if total and total >= changed else None)


def parse_report(data: bytes) -> TypedRecord:
    return TypedRecord.from_json(data, REPORT)


def judge_report(report: TypedRecord, zone: tzinfo | None) -> tuple[Drift, float]:
    """With when it was checked."""
    checked_at, exit_code, output = report.time("checked_at", zone), report.number("exit_code"), report.raw("stdout")
    if checked_at is None or exit_code is None:
        raise report.missing("checked_at" if checked_at is None else "exit_code")
    if not exit_code.is_integer() or abs(exit_code) > 2**32:
        raise report.bad("exit_code", "an exit code")
    # PowerShell gives a program's output as a list of lines.
    text = "\n".join(map(str, output)) if isinstance(output, list) else report.text("stdout")
    return judge(int(exit_code), text or ""), checked_at


def _counts(pattern: re.Pattern[str], text: str) -> list[int]:
    return [int(re.sub("[,.]", "", count)) for count in pattern.findall(text)]


def read(context: Context) -> Iterator[Finding]:
    settings = context.settings.of(DriftSettings)
    if settings.command and is_main_profile(context):
        yield from _from_command(context, settings.command)
    elif settings.report_file and is_main_profile(context):
        yield from _from_report(context, settings.report_file)
    else:
        yield from _from_baseline(context)
    yield Store("the baseline", retired=bool(settings.command or settings.report_file) and is_main_profile(context))


def _from_command(context: Context, arguments: tuple[str, ...]) -> Iterator[Finding]:
    def run() -> Drift:
        from exporter.base.command import run_command, short_environment

        environment = short_environment(context.environment, context.settings.of(DriftSettings).pass_env)
        finished = run_command(arguments, environment | {"HERMES_HOME": str(context.path)}, _COMMAND_DEADLINE)
        return judge(finished.exit_code, decode_typed(finished.output, "the output", "replace"))

    every = context.settings.of(DriftSettings).every
    answer = context.slow(CHECK, run, every=every, key=answer_key(arguments))
    if answer.failure or answer.value is None or answer.answered_at is None:
        raise Unknown(answer.failure or NO_ANSWER_YET)
    yield from _verdict("command", answer.value)
    yield from _age(context, answer.answered_at, 2 * max(every, MINUTE) + CHECK.deadline)


def _from_report(context: Context, file: Path) -> Iterator[Finding]:
    report = context.files.parse(file, parse_report, 1 * MB, REPORT)
    if report is None:
        raise Unknown(f"{REPORT} does not exist")
    zone = context.settings.log_timezone
    drift, checked_at = context.files.remember((file, judge_report), report, lambda: judge_report(report, zone))
    if checked_at > context.now + CLOCK_SLACK:
        raise Unknown(f"the time in {REPORT} is in the future")
    yield from _verdict("report_file", drift)
    yield from _age(context, checked_at, max(_OLDEST_REPORT, 2 * context.settings.of(DriftSettings).every))


def _from_baseline(context: Context) -> Iterator[Finding]:
    baseline, config = _accepted(context), context.config.tree
    changed, total = context.files.remember(
        (context.path, compare),
        (id(config), config, baseline),  # equality alone would take `true` for 1
        lambda: compare(baseline, config, context.settings.of(DriftSettings).ignore),
    )
    yield from _verdict("baseline", Drift(len(changed), total))
    yield ACCEPTED(baseline.accepted_at)
    sections = Counter(name.partition(".")[0] for name in changed)
    yield from (BY_SECTION(count, section=section) for section, count in sections.most_common(_LISTED_SECTIONS))


def _accepted(context: Context) -> Baseline:
    """`hermes-exporter baseline` writes the file from another process, so it is looked at in every scrape."""
    path = context.state_dir and baseline_path(context.state_dir)
    content = context.files.parse(path, bytes) if path and path.parent.is_dir() else None
    if content is None:
        raise Unsupported("not set up")
    stored = context.files.remember((path, Stored), content, lambda: Stored(path, BASELINE_FORMAT, writable=False))
    if stored.problem:
        raise Unknown(f"the baseline file is {stored.problem}")
    if context.profile.name not in stored.value.by_profile:
        raise Unsupported("not set up")
    return stored.value.by_profile[context.profile.name]


def _verdict(method: str, drift: Drift) -> Iterator[Finding]:
    yield from (INFO(1, method=method), CHANGED(drift.changed), TOTAL(drift.total))
    if drift.changed:
        yield CONFIG_DRIFT()


def _age(context: Context, checked_at: float, oldest: float) -> Iterator[Finding]:
    yield CHECKED(checked_at)
    if context.now - checked_at > oldest:
        yield PartlyRead(SourceState.STALE, "not checked lately")


SOURCE = Source("drift", read, title="Baseline", rank=130)
