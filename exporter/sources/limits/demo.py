from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.sdk.background import answer_key
from exporter.sdk.stage import Stage
from exporter.sources.limits import contract, local
from exporter.sources.limits.builtin import QUOTA
from exporter.sources.limits.issues import CREDIT_LOW, LOGIN_EXPIRED, LOGIN_EXPIRING, QUOTA_EXHAUSTED
from exporter.sources.limits.quota import CLAUDE, CODEX, Quota, Window

_LOCAL_URL = "http://127.0.0.1:8787/limits"


def populate(stage: Stage) -> None:
    stage.write(".anthropic_oauth.json", {"accessToken": "sk-ant-oat-demo"})
    stage.write(stage.folder / ".codex" / "auth.json", {"tokens": {"access_token": "demo"}})
    stage.settings["limits"] = {"providers": ["claude", "codex"]}
    session = Window("Current session", 31, stage.now + HOUR + 5 * MINUTE)
    week = Window("Current week", 64, stage.now + 2 * DAY + 3 * HOUR)
    stage.answer(QUOTA, Quota((session, week), "Max"), key=CLAUDE)
    _codex(stage, 12)


def _codex(stage: Stage, session_percent: float, week_percent: float = 51) -> None:
    windows = (
        Window("Session", session_percent, stage.now + 40 * MINUTE),
        Window("Weekly", week_percent, stage.now + 5 * DAY),
    )
    stage.answer(QUOTA, Quota(windows, "Plus"), key=CODEX)


def _local_source_says(stage: Stage, state: str, quota: Quota, expires_in: float) -> None:
    stage.settings["limits"]["sources"] = [_LOCAL_URL]
    answer = contract.LocalAnswer("Kimi", state, quota, stage.now + expires_in)
    stage.answer(local.LOCAL, answer, key=answer_key(_LOCAL_URL))


SCENES = {
    "limit_nearly_spent": lambda stage: _codex(stage, 94),
    QUOTA_EXHAUSTED: lambda stage: _codex(stage, 100),
    CREDIT_LOW: lambda stage: _codex(stage, 12, 78),
    LOGIN_EXPIRING: lambda stage: _local_source_says(
        stage, contract.OK, Quota((Window("Week", 22, stage.now + 4 * DAY),)), 2 * DAY
    ),
    LOGIN_EXPIRED: lambda stage: _local_source_says(
        stage, contract.LOGIN_EXPIRED, Quota(remark="login expired"), -HOUR
    ),
}
