"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import UPDATE, critical, warning

BUDGET_NEAR = warning(
    "budget_near",
    "Budget is nearly spent",
    rule="Spend has reached `budget.near_percent` of a budget.",
    cost="At this rate the estimated spend will pass your budget. Nothing stops Hermes when it does.",
    hint="Send `/insights` to see which models and platforms cost the most, or run `hermes insights`.",
    recovery="Budget warning has ended",
    subject="`daily` or `monthly`",
)
BUDGET_EXCEEDED = critical(
    "budget_exceeded",
    "Budget is spent",
    rule="Spend has reached a budget.",
    cost="The estimated spend has reached your budget, and Hermes goes on spending.",
    hint="Send `/insights` to see what costs the most, and `/model` to pick a cheaper model. Or run `hermes insights`.",
    recovery="Spend is within the budget again",
    subject="`daily` or `monthly`",
)
USAGE_UNUSUAL = warning(
    "usage_unusual",
    "Usage is unusual",
    rule="In the last 24 hours a platform or a job cost 3 times a busy day of its last 14, and the whole grew by $1 "
    "and "
    "by half. The name is where, and the reason what grew. It ends when the pace and the turns are usual again.",
    cost="Something spends your money or quota far faster than usual, such as two bots that answer each other.",
    hint="Send `/stop` in that chat and then `/new`, or pause that job. `/model` picks a cheaper model.",
    recovery="Usage is no longer unusual",
    follows=(UPDATE, "model", "compression"),
)
USAGE_RUNAWAY = warning(
    "usage_runaway",
    "A session is burning tokens",
    rule="One session used `usage.runaway_tokens` uncached tokens within the last hour.",
    cost="One session is probably in a loop, and can use up a quota or a budget within hours.",
    hint="Send `/stop` in that chat and then `/new`. A cron job can be paused from `/jobs`.",
    recovery="Token use is back to normal",
    subject="platform",
    under=("usage_unusual",),
)
