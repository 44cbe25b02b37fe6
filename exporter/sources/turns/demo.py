from exporter.base.clock import HOUR, MINUTE
from exporter.sdk.stage import SESSION, Stage
from exporter.sources.turns.issues import APPROVAL_TIMED_OUT, COMPRESSION_FAILING, OWNER_BLOCKED, TURNS_FAILING

_OWNER = 1001
_TRACEBACK = 'Traceback (most recent call last):\n  File "run.py", line 1, in run\nImportError: cannot import name'


def good_turn(stage: Stage, seconds_ago: float, model: str = "medium-2") -> None:
    stage.log(seconds_ago + 8, f"inbound message: platform=telegram user=Owner chat={_OWNER} msg='hi'", level="INFO")
    start = f"conversation turn: session={SESSION} model={model} provider=openrouter platform=telegram history=2 msg=''"
    stage.log(seconds_ago + 7, start, "agent.turn_context", "INFO", SESSION)
    end = f"Turn ended: reason=text_response(finish_reason=stop) model={model} api_calls=1/90 session={SESSION}"
    stage.log(seconds_ago, end, "agent.conversation_loop", "INFO", SESSION)


def populate(stage: Stage) -> None:
    good_turn(stage, 0.2 * HOUR - 8)


def _crashes(stage: Stage) -> None:
    for minutes_ago in (2.5, 1):
        text = f"Agent error in session agent:main:telegram:dm:{_OWNER}\n{_TRACEBACK}"
        stage.log(minutes_ago * MINUTE, text, level="ERROR")


def _blocked(stage: Stage) -> None:
    stage.config["TELEGRAM_HOME_CHANNEL"] = _OWNER
    stage.log(2 * MINUTE, f"[Telegram] Blocked unauthorized user {_OWNER} in chat {_OWNER}")


def _timed_out(stage: Stage) -> None:
    result = '{"output": "", "exit_code": -1, "error": "BLOCKED: Command timed out without user response."}'
    stage.log(HOUR, f"Tool terminal returned error (60.02s): {result}", "agent.tool_executor", session=SESSION)


def _no_summary(stage: Stage) -> None:
    for minutes_ago in (35, 13):
        text = "Failed to generate context summary: Request timed out."
        stage.log(minutes_ago * MINUTE, text, "agent.context_compressor", session=SESSION)


SCENES = {
    TURNS_FAILING: _crashes,
    OWNER_BLOCKED: _blocked,
    APPROVAL_TIMED_OUT: _timed_out,
    COMPRESSION_FAILING: _no_summary,
}
