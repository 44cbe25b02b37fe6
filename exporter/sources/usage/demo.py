from datetime import UTC

from exporter.base.clock import MINUTE
from exporter.sdk.stage import Stage, add_row
from exporter.sources.usage.issues import BUDGET_EXCEEDED, BUDGET_NEAR, USAGE_RUNAWAY
from exporter.sources.usage.periods import Calendar


def populate(stage: Stage) -> None:
    stage.settings["budget"] = {"monthly_usd": 100}
    calendar = Calendar(stage.now, UTC)
    _spend(stage, "earlier", calendar.month_start, calls=900, tokens=2_400_000, usd=39.2)
    _spend(stage, "morning", calendar.today_start, calls=71, tokens=352_000, usd=1.52)
    _spend(stage, "lately", stage.now, calls=15, tokens=74_000, usd=0.32)


def _spend(stage: Stage, session: str, when: float, *, calls: int, tokens: int, usd: float, span: float = 0) -> None:
    add_row(stage, "sessions", id=session, source="cli", started_at=when - span, ended_at=when)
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
    USAGE_RUNAWAY: lambda stage: _spend(
        stage, "loop", stage.now, calls=240, tokens=3_600_000, usd=15, span=40 * MINUTE
    ),
}
