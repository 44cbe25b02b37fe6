"""A fallback model that answers in place of the configured one, with nothing to tell the owner so."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from exporter.base.errors import Unknown
from exporter.base.files import stat_file
from exporter.hermes.admissions import is_named_as_no_chat
from exporter.hermes.config import CONFIG_FILE, bare_model
from exporter.hermes.logpattern import match_any, needles
from exporter.hermes.logtail import AGENT_LOG, LogRecord, Watch
from exporter.model.issues import Cause, Diagnosis
from exporter.model.metrics import gauge
from exporter.probes.causes.calls import FAILED_CALLS
from exporter.probes.providers.patterns import FALLBACKS, FOR_BILLING, MODEL_CHOSEN
from exporter.sdk.source import Context, Finding
from exporter.sources.providers.issues import FALLBACK_IN_USE
from exporter.sources.turns import patterns as turns

_ENOUGH = 3
_FAILED_WITHIN = 10.0

FALLBACK_TURNS = gauge("provider_fallback_turns", "Turns in a row that a fallback answered.", "model", detail=True)
ANSWERING = gauge(
    "provider_model_info",
    "The model that gave the last answer in a chat, or the one configured since.",
    "model",
    detail=True,
)


class _Fallback(NamedTuple):
    time: float
    session: str
    failed: str
    model: str
    provider: str
    for_billing: bool


class _Answer(NamedTuple):
    time: float
    session: str
    model: str


class _Choice(NamedTuple):
    time: float


def _parse(record: LogRecord) -> _Fallback | _Answer | _Choice | None:
    line = record.first_line
    if (ended := turns.ENDED.match(line)) is not None:
        model, session = turns.ENDED_MODEL.search(line), turns.ENDED_SESSION.search(line)
        if not model or (session and session[2]) or turns.OUTCOMES.get(ended["reason"]) is not turns.TurnEnd.ANSWERED:
            return None
        return _Answer(record.time, session[1] if session else record.session, bare_model(model[1]))
    if values := match_any(FALLBACKS, line):
        # Before a turn has begun, the thread still carries the session of its last one.
        session_id = record.session if "failed" in values else ""
        failed, for_billing = bare_model(values.get("failed", "")), FOR_BILLING.match(line) is not None
        return _Fallback(record.time, session_id, failed, bare_model(values["model"]), values["provider"], for_billing)
    return None if MODEL_CHOSEN.match(line) is None else _Choice(record.time)


ANSWERS = Watch(needles((turns.ENDED, *FALLBACKS, MODEL_CHOSEN)), _parse, AGENT_LOG)


def read_fallback(context: Context) -> Iterator[Finding]:
    log = context.log(ANSWERS)
    chosen = ""
    with suppress(Unknown):  # `config` tells of that
        chosen = bare_model(context.config.model)
    key, stamp = (context.profile.name, ANSWERS), (log.total, chosen)
    streak = context.files.remember(key, stamp, lambda: _streak(log.recent, chosen))
    if not streak:
        return
    last, config = streak[-1], context.config
    provider = config.text("model.provider").lower()
    if (chosen, provider) == (last.model, last.provider):
        return  # the owner has made it the configured model
    yield FALLBACK_TURNS(len(streak), model=last.model)
    enough = 1 if last.for_billing else _ENOUGH  # credit does not come back by itself
    if len(streak) >= enough:
        failures = context.log(FAILED_CALLS).recent if last.failed else ()  # without a login no call was made
        just_failed = (each.provider for each in failures if 0 <= last.time - each.time < _FAILED_WITHIN)
        provider = next(just_failed, provider or "unknown")
        diagnosis = Diagnosis(Cause.OUT_OF_CREDIT, provider) if last.for_billing else None
        yield FALLBACK_IN_USE(provider, name=provider, since=streak[enough - 1].time, diagnosis=diagnosis)


def read_model(context: Context) -> Iterator[Finding]:
    with suppress(Unknown):  # other sources say why the config or the log cannot be read
        answers = (each for each in reversed(context.log(ANSWERS).recent) if isinstance(each, _Answer))
        last = next((each for each in answers if not is_named_as_no_chat(each.session)), None)
        config = stat_file(context.path / CONFIG_FILE)
        is_current = last and not (config and config.st_mtime > last.time)
        configured = "" if is_current else bare_model(context.config.model)
        if model := configured or (last and last.model):
            yield ANSWERING(1, model=model)


def _streak(events: Sequence[_Fallback | _Answer | _Choice], chosen: str) -> list[_Fallback]:
    streak: list[_Fallback] = []
    active: dict[str, _Fallback] = {}  # a session stays on its fallback, with no new line, while the model cools down
    for event in events:
        if isinstance(event, _Choice):
            active.clear()
        elif isinstance(event, _Fallback):
            active[event.session] = event
        else:
            known = (active.pop("", None), active.pop(event.session, None))
            if fallback := next((each for each in known if each and each.model == event.model), None):
                active[event.session] = fallback
                streak.append(fallback)
            # A job or a terminal may have a model of its own, whose answer says nothing of the one that failed.
            elif streak and (event.model in (streak[-1].failed, chosen) or not is_named_as_no_chat(event.session)):
                streak = []
    return streak
