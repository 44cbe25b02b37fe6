"""Spend against the budgets: each profile's own, or that of all profiles together."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from exporter.base.errors import Unknown, Unsupported
from exporter.hermes.usage_table import Amount, total
from exporter.model.metrics import Metric, gauge
from exporter.sdk.profiles import is_main_profile, watched_profiles
from exporter.sdk.source import Context, Finding
from exporter.settings import values as v
from exporter.settings.fields import optional, setting, source_settings
from exporter.sources.usage.counting import current_ledger
from exporter.sources.usage.issues import BUDGET_EXCEEDED, BUDGET_NEAR
from exporter.sources.usage.ledger import LEDGER_FORMAT
from exporter.sources.usage.periods import Calendar, by_period


@source_settings("budget")
class BudgetSettings:
    daily_usd: float | None = optional(v.number(0.0001), "Budget for a day.")
    monthly_usd: float | None = optional(v.number(0.0001), "Budget for a calendar month.")
    near_percent: float = setting("80", v.number(1, 100), "Share of a budget that raises `budget_near`.")
    scope: str = setting(
        "profile", v.choice("profile", "total"), "Whether a budget holds for each `profile`, or for the `total` of all."
    )


PERIODS = {"daily": "today", "monthly": "month"}

BUDGET = gauge("usage_budget_usd", "The profile's budget for a period, today or month, where one is set.", "period")
TOTAL_BUDGET = gauge("usage_total_budget_usd", "The budget of all profiles together, with `scope: total`.", "period")


def of_one_profile(context: Context, periods: Mapping[str, Amount]) -> Iterator[Finding]:
    if context.settings.of(BudgetSettings).scope == "profile":
        yield from _judge(context, BUDGET, periods)


def of_all_profiles(context: Context, calendar: Calendar) -> Iterator[Finding]:
    if context.settings.of(BudgetSettings).scope == "total" and is_main_profile(context):
        spent = [_spent(context.of(profile), calendar) for profile in watched_profiles(context)]
        sums = {period: total(each[period] for each in spent) for period in PERIODS.values()}
        yield from _judge(context, TOTAL_BUDGET, sums)


def _spent(context: Context, calendar: Calendar) -> dict[str, Amount]:
    with suppress(Unknown, Unsupported):  # that profile says so itself, and what it spent before still counts
        current_ledger(context, calendar)
    return by_period(context.stored(LEDGER_FORMAT).value, calendar)


def _judge(context: Context, metric: Metric, periods: Mapping[str, Amount]) -> Iterator[Finding]:
    settings = context.settings.of(BudgetSettings)
    for subject, budget in (("daily", settings.daily_usd), ("monthly", settings.monthly_usd)):
        yield metric(budget, period=PERIODS[subject])
        percent = round(100 * (periods[PERIODS[subject]].usd or 0) / budget, 6) if budget else 0
        if percent >= settings.near_percent:
            yield (BUDGET_EXCEEDED if percent >= 100 else BUDGET_NEAR)(subject, name=subject)
