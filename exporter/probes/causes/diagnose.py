"""The cause of a failed turn or job, from what Hermes logged just before it ended."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from exporter.base.clock import MINUTE
from exporter.base.errors import Unknown, Unsupported
from exporter.hermes.logpattern import match_any, needles
from exporter.hermes.logtail import LogRecord, Watch
from exporter.model.issues import Cause, Diagnosis
from exporter.probes import state_db
from exporter.probes.causes import patterns
from exporter.probes.causes.calls import FAILED_CALLS, FailedCall
from exporter.probes.causes.job_error import unknown_provider
from exporter.probes.gateway.liveness import known_gateway
from exporter.probes.version import installed_code
from exporter.sdk.source import Context

_BEFORE, _AFTER = 2 * MINUTE, 2.0
"""How far from the end of a turn or a run the record of its cause can be."""
_OF_MIXED_CODE = ("ImportError", "ModuleNotFoundError", "AttributeError", "NameError", "TypeError")
_CORE_FILES = (
    "run_agent.py",
    "hermes_*.py",
    "hermes_cli/*.py",
    "agent/*.py",
    "gateway/*.py",
    "cron/*.py",
    "tools/*.py",
)
_JOB = "job"


class LoggedFault(NamedTuple):
    """A failure that is no failed call."""

    time: float
    session: str
    diagnosis: Diagnosis
    file: str = ""
    line: str = ""


def _parse(record: LogRecord) -> LoggedFault | None:
    if patterns.TOO_LONG.match(record.text) is not None:
        return LoggedFault(record.time, record.session, Diagnosis(Cause.CONTEXT_TOO_LONG))
    if values := match_any(patterns.NO_PROVIDER, record.text):
        named = patterns.UNKNOWN_PROVIDER.match(values["why"])
        no_login = Diagnosis(Cause.KEY_REFUSED, evidence="no usable login")
        return LoggedFault(record.time, "", unknown_provider(named[1]) if named else no_login)
    if match_any(patterns.CRASHES, record.text) is None or not (frames := patterns.FRAME.findall(record.text)):
        return None
    session = _JOB if record.logger.startswith("cron.") else ""
    return LoggedFault(record.time, session, Diagnosis(Cause.CRASH, evidence=record.exception), *frames[-1])


FAULTS = Watch(needles((patterns.TOO_LONG, *patterns.NO_PROVIDER, *patterns.CRASHES)), _parse)
WATCHES = (FAILED_CALLS, FAULTS)


def diagnose_turn(context: Context, began_at: float, ended_at: float) -> Diagnosis:
    for event in _newest_first(context, ended_at):
        if event.time >= began_at and event.session != _JOB and _job_of(context, event.session) is None:
            return _completed(context, event)
    return Diagnosis(Cause.OTHER)


def diagnose_job(context: Context, job_id: str, stored: Diagnosis, ended_at: float | None) -> Diagnosis:
    """`stored` is what the job's own error shows. The log adds the provider and the model, or the place of a crash."""
    for event in _newest_first(context, ended_at) if ended_at else ():
        if stored.cause is Cause.CRASH:
            if event.session == _JOB and event.diagnosis == stored:
                return _completed(context, event)
        elif stored.cause in (Cause.OTHER, event.diagnosis.cause) and _job_of(context, event.session) == job_id:
            return event.diagnosis
    return _completed(context, LoggedFault(ended_at or context.now, _JOB, stored))


def stops_every_answer(diagnosis: Diagnosis) -> bool:
    """Of those that no issue of a provider or of the config stands for."""
    return diagnosis.updated_at is not None and diagnosis.evidence.startswith(_OF_MIXED_CODE)


def _newest_first(context: Context, ended_at: float) -> list[FailedCall | LoggedFault]:
    events: list[FailedCall | LoggedFault] = []
    with suppress(Unknown):  # the failure stands without its cause
        events += chain(_near(context.log(FAILED_CALLS).recent, ended_at), _near(context.log(FAULTS).recent, ended_at))
    events.sort(key=lambda each: each.time)
    named = [_with_its_call(each, events[:at]) for at, each in enumerate(events)]
    return sorted(named, key=lambda each: (each.time <= ended_at, each.time))[::-1]


def _with_its_call(
    event: FailedCall | LoggedFault, earlier: Sequence[FailedCall | LoggedFault]
) -> FailedCall | LoggedFault:
    """The engine's next line tells that a refusal was for the length. The call's own record has the evidence."""
    if isinstance(event, LoggedFault) and event.diagnosis.cause is Cause.CONTEXT_TOO_LONG:
        call = next((each for each in reversed(earlier) if each.session == event.session), None)
        if isinstance(call, FailedCall):
            return call._replace(time=event.time, cause=Cause.CONTEXT_TOO_LONG)
    return event


def _near(events: Sequence[FailedCall | LoggedFault], time: float) -> Iterator[FailedCall | LoggedFault]:
    for event in reversed(events):
        if event.time < time - _BEFORE:
            return
        if event.time <= time + _AFTER:
            yield event


def _job_of(context: Context, session: str) -> str | None:
    with suppress(Unknown, Unsupported):
        return state_db.job_of(context, session)
    return None


def _completed(context: Context, event: FailedCall | LoggedFault) -> Diagnosis:
    """A crash gets its place if that is in Hermes' own code, and the time of an update under the running gateway."""
    if isinstance(event, FailedCall) or event.diagnosis.cause is not Cause.CRASH:
        return event.diagnosis
    code, gateway = installed_code(context), known_gateway(context)
    inner = patterns.USUAL_CODE_FOLDER.sub("", event.file.removeprefix(f"{code.folder}/") if code else event.file)
    evidence = (event.diagnosis.evidence, f"{inner}:{event.line}" if patterns.OWN_FILE.fullmatch(inner) else "")
    updated_at = None
    if code and gateway and gateway.up and gateway.started_at:
        changed_at = context.files.remember((code.folder, event), None, lambda: _last_change(code.folder))
        updated_at = changed_at if gateway.started_at < changed_at <= event.time else None
    return Diagnosis(Cause.CRASH, evidence=", ".join(filter(None, evidence)), updated_at=updated_at)


def _last_change(code: Path) -> float:
    with suppress(OSError):
        return max((file.stat().st_ctime for files in _CORE_FILES for file in code.glob(files)), default=0)
    return 0
