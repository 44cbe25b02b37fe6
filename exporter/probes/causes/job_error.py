"""The cause that a job's stored error shows. Its text is private, and goes no further than this."""

import builtins

from exporter.model.issues import Cause, Diagnosis
from exporter.probes.causes.calls import cause_of_refusal
from exporter.probes.causes.patterns import OF_A_JOB, STATUS, UNKNOWN_PROVIDER

_EXAMINED_LENGTH = 1000
_BUGS = {name for name in dir(builtins) if name.endswith("Error")} - {"RuntimeError"}
"""Hermes raises `RuntimeError` for each failure that it has foreseen."""


def unknown_provider(name: str) -> Diagnosis:
    return Diagnosis(Cause.CONFIG, name.lower(), f"unknown provider {name}")


def cause_in_error(error: str) -> Diagnosis:
    raised, _, rest = error[:_EXAMINED_LENGTH].partition(": ")
    text = rest if raised in _BUGS or raised == "RuntimeError" else error[:_EXAMINED_LENGTH]
    if status := STATUS.match(text):
        return Diagnosis(cause_of_refusal(status[1], text), evidence=f"HTTP {status[1]}")
    if unknown := (UNKNOWN_PROVIDER.search if text.startswith("[blocked_config") else UNKNOWN_PROVIDER.match)(text):
        return unknown_provider(unknown[1])
    for opening, (cause, evidence) in OF_A_JOB.items():
        if found := opening.match(text):
            return Diagnosis(
                cause, evidence=raised if cause is Cause.CRASH and raised in _BUGS else evidence.format(*found.groups())
            )
    return Diagnosis(Cause.CRASH, evidence=raised) if raised in _BUGS else Diagnosis(Cause.OTHER)
