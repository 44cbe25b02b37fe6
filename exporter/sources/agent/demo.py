from dataclasses import asdict

from exporter.base.clock import MINUTE
from exporter.plugin import record
from exporter.plugin.record import Adapter, ProcessFile, Totals, Turn, Writer
from exporter.sdk.stage import PID, START_TICKS, UPTIME, Stage
from exporter.sources.agent.issues import AGENT_TURN_HUNG, AGENT_WAITING
from exporter.sources.telegram.issues import TELEGRAM_NO_SENDS, TELEGRAM_STALLED

FILE = f"plugins/{record.NAME}/{record.STATUS_FOLDER}/{record.PROCESS_PREFIX}{PID}.json"


def populate(stage: Stage) -> None:
    totals = Totals()
    for seconds in (4, 9, 21, 48):
        totals.observe(record.TURNS, ("telegram", "completed"), seconds)
        totals.observe(record.MODEL_CALLS, ("anthropic", "claude-sonnet-4-5", "ok"), seconds / 2)
        totals.observe(record.TOOL_CALLS, ("web_search", "ok"), seconds / 4)
    writer = Writer(PID, START_TICKS, None, "python", is_gateway=True, hermes_version="0.22.2")
    telegram = Adapter(None, stage.now - UPTIME, stage.now - 6, stage.now - 12 * MINUTE, 1, 0, 0)
    stage.write(FILE, asdict(ProcessFile(record.VERSION, stage.now - 2, writer, (), None, telegram, totals.series)))


def _turn(stage: Stage, tool: str, quiet_for: float, waiting_for: str | None = None) -> None:
    then = stage.now - quiet_for
    turn = Turn("5f0c1d2e3a4b6c7d", "telegram", then - 8, then, "claude-sonnet-4-5", "anthropic", "medium", 2)
    turn.tool, turn.tools, turn.tool_calls = tool, (tool,), 1
    turn.context_tokens, turn.context_limit = 4500, 200_000
    turn.waiting_for, turn.waiting_since = waiting_for, then if waiting_for else None
    with stage.edit(FILE) as file:
        file["turns"].append(asdict(turn))


def _adapter_since(stage: Stage, key: str, seconds_ago: float) -> None:
    with stage.edit(FILE) as file:
        file["telegram"][key] = stage.now - seconds_ago


SCENES = {
    "busy": lambda stage: _turn(stage, "web_search", 4),
    AGENT_WAITING: lambda stage: _turn(stage, "terminal", 25, "approval"),
    AGENT_TURN_HUNG: lambda stage: _turn(stage, "terminal", 42 * MINUTE),
    TELEGRAM_NO_SENDS: lambda stage: _adapter_since(stage, "shut_since", 3 * MINUTE),
    TELEGRAM_STALLED: lambda stage: _adapter_since(stage, "progress_at", 9 * MINUTE),
}
