from exporter.base.clock import HOUR, MINUTE
from exporter.sdk.stage import SESSION, Stage
from exporter.sources.turns import issues

_OWNER = 1001
_TRACEBACK = 'Traceback (most recent call last):\n  File "run.py", line 1, in run\nImportError: cannot import name'


def _begin(stage: Stage, seconds_ago: float, model: str = "medium-2", chat: int = _OWNER) -> None:
    session = SESSION if chat == _OWNER else f"chat-{chat}"
    stage.log(seconds_ago, f"inbound message: platform=telegram user=Owner chat={chat} msg='hi'", level="INFO")
    start = f"conversation turn: session={session} model={model} provider=openrouter platform=telegram history=2 msg=''"
    stage.log(seconds_ago - 1, start, "agent.turn_context", "INFO", session)


def good_turn(stage: Stage, seconds_ago: float, model: str = "medium-2", takes: float = 8) -> None:
    _begin(stage, seconds_ago + takes, model)
    for text in (
        f"API call #1: model={model} provider=openrouter in=9000 out=200 total=9200 latency={takes - 1:.1f}s",
        f"Turn ended: reason=text_response(finish_reason=stop) model={model} api_calls=1/90 session={SESSION}",
    ):
        stage.log(seconds_ago, text, "agent.conversation_loop", "INFO", SESSION)
    for text in (
        f"response ready: platform=telegram chat={_OWNER} time={takes:.1f}s api_calls=1 response=80 chars",
        f"[Telegram] Sending response (80 chars) to {_OWNER}",
    ):
        stage.log(seconds_ago, text, level="INFO")


def _hangs(stage: Stage) -> None:
    _begin(stage, 11 * MINUTE, chat=_OWNER + 1)


def _slow(stage: Stage) -> None:
    for hours_ago in range(4 * 24, 12, -6):
        good_turn(stage, hours_ago * HOUR)
    for minutes_ago in (9, 7, 5, 3, 1):
        good_turn(stage, minutes_ago * MINUTE, takes=95)


def _paused(stage: Stage) -> None:
    principal = f'messaging:[null,"telegram","{_OWNER}",null,"{_OWNER}"]'
    with stage.database("state.db") as database:
        database.execute(
            "CREATE TABLE session_admissions (seq INTEGER PRIMARY KEY, principal_id, target_session_id, status)"
        )
        rows = [(principal, SESSION, status) for status in ("unknown", "queued", "queued")]
        database.executemany("INSERT INTO session_admissions VALUES (NULL, ?, ?, ?)", rows)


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
    issues.MESSAGE_UNANSWERED: _hangs,
    issues.CHAT_PAUSED: _paused,
    issues.TURNS_SLOW: _slow,
    issues.TURNS_FAILING: _crashes,
    issues.OWNER_BLOCKED: _blocked,
    issues.APPROVAL_TIMED_OUT: _timed_out,
    issues.COMPRESSION_FAILING: _no_summary,
}
