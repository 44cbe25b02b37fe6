"""The log records that mark the way of a message, from its arrival to its answer."""

import re
from sys import intern

import msgspec

from exporter.hermes.logpattern import first_match
from exporter.hermes.logtail import LogRecord
from exporter.sources.turns import patterns
from exporter.sources.turns.patterns import Step, TurnEnd

_KEY = re.compile(r"(?:agent:[^:]*:)?([a-z_]\w{0,31})(?:$|:(?:(\w+):(\S+))?)", re.ASCII)


class TurnEvent(msgspec.Struct, frozen=True, gc=False):
    time: float
    step: Step
    session: str
    platform: str
    chat: str
    """From a session's key, it can go on with a thread and a user."""
    name: str = ""
    """Of the tool, of the admission, or of the kind of chat."""
    seconds: float = 0.0
    outcome: TurnEnd = TurnEnd.PROVIDER
    by_hermes: bool = False
    """Hermes itself began or cut short the turn, and not the owner."""
    called_model: bool = False
    is_empty: bool = False
    is_warning: bool = False


def parse(record: LogRecord) -> TurnEvent | None:
    found = first_match(patterns.STEPS, record.first_line)
    if found is None:
        return None
    step, values = found
    key = _KEY.match(values.get("platform", "").lower() or values.get("key", ""))
    platform, name, chat = key.groups("") if key else ("", "", "")
    session, outcome, by_hermes = values.get("session", record.session), TurnEnd.PROVIDER, False
    if step is Step.STARTED:
        prompt = values["prompt"]  # in quotes, after which 0.22 names the origin of a turn of its own
        by_hermes = prompt[-1:] != prompt[:1] or patterns.REVIEW.match(prompt[1:]) is not None
    elif step is Step.ENDED:
        named = patterns.ENDED_SESSION.search(record.text)
        if named and named[2]:
            return None  # of a turn that Hermes ran for itself under the chat's session id
        session, outcome = named[1] if named else session, patterns.OUTCOMES.get(values["reason"], TurnEnd.STOPPED)
        step = Step.HUNG if patterns.ENDED_BY_WATCHDOG.match(values["rest"]) else step
        by_hermes = patterns.ENDED_BY_HERMES.match(values["reason"] + values["rest"]) is not None
    elif step is Step.CANCELLED and "evict" in values["reason"]:
        return None
    elif step is Step.UNHANDLED:
        if record.exception.startswith("telegram.error."):
            return None  # the network, or a stale button
        platform = "telegram"
    elif step is Step.CRASHED and any(pattern.match(record.text) is not None for pattern in patterns.API_CRASHES):
        platform = "api_server"
    return TurnEvent(
        record.time,
        step,
        intern(session),
        intern(platform),
        intern(values.get("chat", chat)),
        intern(values.get("name", name)),
        float(values.get("seconds") or 0),
        outcome,
        by_hermes,
        called_model=values.get("calls", "0") != "0",
        is_empty=values.get("length") == "0",
        is_warning=record.level != "INFO",
    )
