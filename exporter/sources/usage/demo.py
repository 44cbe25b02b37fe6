from datetime import UTC

from exporter.base.clock import DAY, MINUTE
from exporter.sdk.stage import Stage, add_row
from exporter.sources.usage.issues import BUDGET_EXCEEDED, BUDGET_NEAR, USAGE_RUNAWAY, USAGE_UNUSUAL
from exporter.sources.usage.periods import Calendar


def populate(stage: Stage) -> None:
    stage.settings["budget"] = {"monthly_usd": 100}
    calendar = Calendar(stage.now, UTC)
    _spend(stage, "earlier", calendar.month_start, calls=900, tokens=2_400_000, usd=39.2)
    _spend(stage, "morning", calendar.today_start, calls=71, tokens=352_000, usd=1.52)
    _spend(stage, "lately", stage.now, calls=15, tokens=74_000, usd=0.32)


def _two_bots(stage: Stage) -> None:
    for days, turns in ((5, 6), (4, 5), (3, 7), (2, 6), (0, 150)):
        session, when = f"group-{days}", stage.now - days * DAY
        span = 25 * MINUTE
        _spend(stage, session, when, calls=turns, tokens=7000 * turns, usd=0.03 * turns, span=span, platform="telegram")
        with stage.database("state.db") as database:
            messages = ((session, when - span * turn / turns) for turn in range(turns))
            database.executemany("INSERT INTO messages (session_id, role, timestamp) VALUES (?, 'user', ?)", messages)


def _spend(
    stage: Stage,
    session: str,
    when: float,
    *,
    calls: int,
    tokens: int,
    usd: float,
    span: float = 0,
    platform: str = "cli",
) -> None:
    add_row(stage, "sessions", id=session, source=platform, started_at=when - span, ended_at=when)
    add_row(
        stage,
        "session_model_usage",
        session_id=session,
        model="claude-sonnet-4-5",
        billing_provider="anthropic",
        api_call_count=calls,
        input_tokens=tokens - tokens // 10,
        output_tokens=tokens // 10,
        cache_read_tokens=2 * tokens,
        estimated_cost_usd=usd,
        cost_status="estimated",
        first_seen=when - span,
        last_seen=when,
    )


SCENES = {
    BUDGET_NEAR: lambda stage: stage.settings["budget"].update(monthly_usd=48),
    BUDGET_EXCEEDED: lambda stage: stage.settings["budget"].update(daily_usd=1.5),
    USAGE_UNUSUAL: _two_bots,
    USAGE_RUNAWAY: lambda stage: _spend(
        stage, "loop", stage.now, calls=240, tokens=3_600_000, usd=15, span=40 * MINUTE
    ),
}
