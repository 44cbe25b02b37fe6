import os

from exporter.base.clock import DAY, HOUR
from exporter.sdk.stage import Stage
from exporter.sources.memory import issues
from exporter.sources.memory.notebooks import SEPARATOR


def populate(stage: Stage) -> None:
    _fill(stage, "MEMORY.md", 24)
    _fill(stage, "USER.md", 9)


def _fill(stage: Stage, file: str, entries: int) -> None:
    notes = (f"Note {number}: the greenhouse vents open above 24 degrees." for number in range(entries))
    os.utime(stage.write(f"memories/{file}", SEPARATOR.join(notes)), (stage.now, stage.now - 5 * HOUR))


def _writes_stuck(stage: Stage) -> None:
    stage.config.setdefault("memory", {})["write_approval"] = True
    payload = {"target": "memory", "content": "The seed order is due in March."}
    stage.write(
        "pending/memory/2f327c4c.json", {"action": "add", "created_at": stage.now - 5 * DAY, "payload": payload}
    )


def _provider_says(stage: Stage, text: str) -> None:
    stage.config.setdefault("memory", {})["provider"] = "honcho"
    stage.log(2 * HOUR, f"Memory provider 'honcho' {text}", "agent.memory_manager")


SCENES = {
    issues.MEMORY_OVER_LIMIT: lambda stage: _fill(stage, "MEMORY.md", 44),
    issues.MEMORY_NOT_UTF8: lambda stage: stage.write("memories/USER.md", "Prefers café noir".encode("utf-16")),
    issues.MEMORY_BAD_LIMIT: lambda stage: stage.config.setdefault("memory", {}).update(memory_char_limit="plenty"),
    issues.MEMORY_WRITES_STUCK: _writes_stuck,
    issues.MEMORY_PROVIDER_UNAVAILABLE: lambda stage: _provider_says(
        stage, "is not installed, so external memory is off"
    ),
    issues.MEMORY_PROVIDER_ERRORS: lambda stage: _provider_says(stage, "sync_turn failed: backend down"),
}
