"""The job that runs one of our programs as this call was made."""

import os
from collections.abc import Mapping
from pathlib import Path

from bridge.service.invocation import current_invocation
from bridge.service.job import Job
from bridge.service.program import start_of
from bridge.settings import Settings
from exporter.base.errors import SetupError
from exporter.console.settings import default_file
from exporter.settings.typed import Typed

DESCRIPTIONS = {
    "bridge": "Hermes status message and alerts",
    "exporter": "Hermes metrics for Prometheus",
    "watchdog": "Hermes watchdog",
}


def secrets_file() -> Path:
    return default_file().with_name("secrets.env")


def build_job(
    program: str, flags: Mapping[str, Typed], settings: Settings, source: str | None = None, every: int | None = None
) -> Job:
    invocation = current_invocation(flags, os.environ, settings, bridge=program != "exporter")
    start, needed = start_of("exporter" if program == "exporter" else "bridge")
    watchdog = ["watchdog", "--send", *(("--source", source) if source else ())]
    words = (*start, *{"bridge": ["run"], "exporter": [], "watchdog": watchdog}[program], *invocation.arguments)
    environment = invocation.environment | needed | {"HERMES_SUPERVISED": "1"}
    for what, text in (*(("a flag or path", word) for word in words), *environment.items()):
        if not text.isprintable():
            raise SetupError(f"{what} holds a line break or other unprintable character; remove it")
    secrets = tuple(dict.fromkeys(invocation.secrets))
    return Job(f"hermes-{program}", DESCRIPTIONS[program], words, environment, secrets, secrets_file(), every)
