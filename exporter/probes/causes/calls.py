"""Failed model calls, from the one record that Hermes logs for each attempt."""

from typing import NamedTuple

from exporter.hermes.logtail import LogRecord, Watch
from exporter.model.issues import Cause, Diagnosis
from exporter.probes.causes.patterns import BY_STATUS, FAILED_CALL, FIELD, IN_A_REFUSAL, STATUS

_EXAMINED_LENGTH = 500


class FailedCall(NamedTuple):
    time: float
    session: str
    provider: str
    model: str
    status: str
    """An HTTP code, `timeout`, `network` or `other`."""
    cause: Cause
    was_last_attempt: bool

    @property
    def reason(self) -> str:
        return f"HTTP {self.status}" if self.status.isdigit() else self.status

    @property
    def diagnosis(self) -> Diagnosis:
        evidence = (self.reason if self.status.isdigit() else "", self.model)
        return Diagnosis(self.cause, self.provider, ", ".join(filter(None, evidence)))


def cause_of_refusal(status: str, summary: str) -> Cause:
    if status.startswith("4") and status not in ("401", "402"):
        for cause, words in IN_A_REFUSAL.items():
            if words.search(summary, 0, _EXAMINED_LENGTH):
                return cause
    return BY_STATUS.get(status, Cause.PROVIDER_ERROR if status.startswith("5") else Cause.OTHER)


def _parse(record: LogRecord) -> FailedCall | None:
    if (call := FAILED_CALL.match(record.text)) is None:
        return None
    # The summary is the provider's own text, and may hold anything.
    head, _, summary = record.first_line.partition(" summary=")
    fields = dict(FIELD.findall(head))
    status = _status(summary, fields.get("error_type", ""))
    provider, model = fields.get("provider", "unknown").lower(), fields.get("model", "")
    was_last = call["attempt"] == call["attempts"]
    return FailedCall(record.time, record.session, provider, model, status, cause_of_refusal(status, summary), was_last)


def _status(summary: str, error_type: str) -> str:
    if code := STATUS.match(summary):
        return code[1]
    if "Timeout" in error_type:
        return "timeout"
    is_network = any(word in error_type for word in ("Connect", "Protocol", "ReadError", "BrokenPipe", "SSL"))
    return "network" if is_network else "other"


FAILED_CALLS = Watch((FAILED_CALL.needle,), _parse)
