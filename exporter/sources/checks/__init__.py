"""The owner's own checks: a URL that must answer, or a command that must succeed. What they say is never kept."""

import time
from collections.abc import Iterator
from dataclasses import replace

import msgspec

from exporter.base.clock import HOUR, MINUTE
from exporter.base.errors import SetupError, Unknown, Unsupported
from exporter.model.metrics import gauge
from exporter.model.verdicts import SourceState
from exporter.sdk.background import Answer, Slow, answer_key
from exporter.sdk.remote import NO_ANSWER_YET, get
from exporter.sdk.source import Context, Finding, KeepFiring, PartlyRead, Pending, Source, unknown_part
from exporter.settings import values as v
from exporter.settings.fields import optional, setting, source_entries
from exporter.sources.checks.issues import CHECK_FAILED

_FAILURES_IN_A_ROW = 2
_LATE_BY = 15 * MINUTE  # a try starts at a scrape, and scrapes may be rare


@source_entries("checks", "Your own checks, by name.")
class OwnerCheck:
    url: str | None = optional(v.url, "A URL that must answer with a status from 200 to 299.", secret=True)
    command: tuple[str, ...] | None = optional(
        v.command, "A command that must exit with 0, as a list of arguments.", secret=True
    )
    pass_env: tuple[str, ...] = setting("", v.list_of(v.variable), "Further variables that the command inherits.")
    every: float = setting("1m", v.duration(1), "How often it is tried.")
    timeout: float = setting("10s", v.duration(0.1, HOUR), "How long one try may take.")

    def __post_init__(self) -> None:
        if bool(self.url) == bool(self.command):
            raise SetupError("each of `exporter.checks` needs either `url` or `command`; set exactly one")


class Result(msgspec.Struct, frozen=True):
    seconds: float
    failure: str | None = None
    failures_in_a_row: int = 0


TRY = Slow("owner-check", Result, deadline=5.0)
"""Its deadline comes on top of each check's own timeout."""

UP = gauge("check_up", "1 if the check passed its last try.", "check")
DURATION = gauge("check_duration_seconds", "How long the check's last try took.", "check")
TRIED = gauge("check_timestamp_seconds", "When the check's last try ended.", "check", detail=True)


def read(context: Context) -> Iterator[Finding]:
    checks = context.settings.entries(OwnerCheck)
    if not checks:
        raise Unsupported("not set up")
    for name, check in checks.items():
        answer = _answer(context, name, check)
        result, tried_at = answer.value, answer.answered_at
        if answer.failure or result is None or tried_at is None:
            yield from unknown_part(answer.failure or NO_ANSWER_YET, name)
            continue
        yield from (
            UP(not result.failure, check=name),
            DURATION(result.seconds, check=name),
            TRIED(tried_at, check=name),
        )
        if context.now - tried_at > check.every + check.timeout + _LATE_BY:
            yield PartlyRead(SourceState.STALE, "not checked lately")
        if result.failure:
            issue = CHECK_FAILED(name, name=name, reason=result.failure)
            yield from (issue,) if result.failures_in_a_row >= _FAILURES_IN_A_ROW else (KeepFiring(issue), Pending())


def _answer(context: Context, name: str, check: OwnerCheck) -> Answer[Result]:
    def attempt() -> Result:
        before = _answer(context, name, check).value  # this starts nothing: there are never two tries at once
        started = time.monotonic()
        failure = _why_failing(context, check)
        in_a_row = (before.failures_in_a_row if before else 0) + 1 if failure else 0
        return Result(round(time.monotonic() - started, 3), failure, in_a_row)

    task = replace(TRY, deadline=check.timeout + TRY.deadline)
    return context.slow(
        task, attempt, every=check.every, key=answer_key((name, check.url or check.command, *check.pass_env))
    )


def _why_failing(context: Context, check: OwnerCheck) -> str | None:
    try:
        return _fetch(check.url, check.timeout) if check.url else _run(context, check)
    except Unknown as error:
        return str(error)


def _fetch(url: str, timeout: float) -> str | None:
    status = get(url, deadline=timeout, read_body=False).status  # an event stream never ends
    return None if 200 <= status < 300 else f"HTTP {status}"


def _run(context: Context, check: OwnerCheck) -> str | None:
    from exporter.base.command import run_command, short_environment

    environment = short_environment(context.environment, check.pass_env) | {"HERMES_HOME": str(context.path)}
    code = run_command(check.command or (), environment, check.timeout, keep_output=False).exit_code
    return None if code == 0 else f"exit code {code}" if code > 0 else f"signal {-code}"


SOURCE = Source("checks", read, title="Checks", rank=170, root_wide=True)
