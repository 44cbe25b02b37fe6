"""The log records that mark the course of a turn."""

import re
from typing import NamedTuple

from exporter.hermes.logpattern import first_match
from exporter.hermes.logtail import LogRecord
from exporter.sources.turns import patterns
from exporter.sources.turns.patterns import Outcome, Step

_PLATFORM = re.compile(r"(?:agent:[^:]*:)?([a-z_]\w{0,31})(?::|$)", re.ASCII)


class Event(NamedTuple):
    time: float
    step: Step
    session: str
    platform: str
    chat: str = ""
    outcome: Outcome = Outcome.PROVIDER
    seconds: float = 0.0
    called_model: bool = False
    aside: bool = False
    """Of a turn that Hermes runs for itself under a chat's session id, such as the review for its memory."""


def parse(record: LogRecord) -> Event | None:
    found = first_match(patterns.STEPS, record.first_line)
    if found is None:
        return None
    step, values = found
    platform = _PLATFORM.match(values.get("platform", values.get("key", "")).lower())
    event = Event(record.time, step, values.get("session", record.session), platform[1] if platform else "")
    if step is Step.STARTED:
        prompt = values["prompt"]  # in quotes, after which 0.22 names the origin of a turn of its own
        event = event._replace(aside=prompt[-1:] != prompt[:1] or patterns.REVIEW.match(prompt[1:]) is not None)
    elif step is Step.ENDED:
        session = patterns.ENDED_SESSION.search(record.text)
        event = event._replace(
            step=Step.HUNG if patterns.ENDED_BY_WATCHDOG.match(values["rest"]) else step,
            session=session[1] if session else record.session,
            outcome=patterns.OUTCOMES.get(values["reason"], Outcome.STOPPED),
            aside=bool(session and session[2]),
        )
    elif step in (Step.RECEIVED, Step.READY):
        seconds, calls = float(values.get("seconds", 0)), values.get("calls", "0")
        event = event._replace(chat=values["chat"], seconds=seconds, called_model=calls != "0")
    elif patterns.UNHANDLED.match(record.text) is not None:
        if record.exception.startswith("telegram.error."):
            return None  # the network, or a stale button
        event = event._replace(platform="telegram")
    elif any(pattern.match(record.text) is not None for pattern in patterns.API_CRASHES):
        event = event._replace(platform="api_server")
    return None if event.session.startswith("cron_") else event
