from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.sdk.stage import SESSION, Stage, add_row
from exporter.sources.telegram.issues import TELEGRAM_CONFLICT, TELEGRAM_QUIET, TELEGRAM_SEND_ERRORS

SESSION_AGE = 2 * DAY
_ADAPTER = "hermes_plugins.telegram_platform.adapter"


def populate(stage: Stage) -> None:
    add_row(stage, "sessions", id=SESSION, source="telegram", started_at=stage.now - SESSION_AGE)
    for hours_ago in (47, 38, 29, 24, 15, 6, 0.2):
        add_row(stage, "messages", session_id=SESSION, role="user", timestamp=stage.now - hours_ago * HOUR)


def _quiet(stage: Stage) -> None:
    with stage.database("state.db") as database:
        database.execute("DELETE FROM messages WHERE role = 'user' AND timestamp > ?", (stage.now - 20 * HOUR,))


def _send_errors(stage: Stage) -> None:
    for minutes_ago in (40, 22, 3):
        stage.log(minutes_ago * MINUTE, "[Telegram] Failed to send Telegram message: Bad Gateway", _ADAPTER, "ERROR")


def _conflict(stage: Stage) -> None:
    for count, seconds_ago in enumerate((90, 60), 1):
        stage.log(seconds_ago, f"[Telegram] Telegram polling conflict ({count}/5)", _ADAPTER)


SCENES = {TELEGRAM_QUIET: _quiet, TELEGRAM_SEND_ERRORS: _send_errors, TELEGRAM_CONFLICT: _conflict}
