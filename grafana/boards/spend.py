from exporter.probes.providers import failures
from exporter.sources import usage
from exporter.sources.limits import account, running_out
from exporter.sources.providers import gemini
from exporter.sources.usage import budget, unusual
from grafana import looks
from grafana.board import Board
from grafana.panels import bars, figure, graph
from grafana.query import in_range, instant, of, of_root, per_hour, total
from grafana.tables import Column, table

_WINDOW = "{{provider}} {{window}} {{scope}} ({{profile}})"

LIMITS_USED = bars(
    "Quota used",
    "The share that is spent, by each provider's own figure.",
    {_WINDOW: of(account.USED)},
    looks.SHARE_USED,
)

_TOTALS = [
    figure(
        "Cost",
        "Hermes' own estimate for the last hour, today and this month.",
        {"{{period}}": total(of(usage.PERIOD_COST, period="hour|today|month"), "period")},
        looks.DOLLARS,
    ),
    figure(
        "Budget used",
        "Against exporter.budget; no data where none is set.",
        {
            "{{period}} ({{profile}})": f"{of(usage.PERIOD_COST)} / {of(budget.BUDGET)}",
            "{{period}} (all profiles)": " / ".join(
                total(of_root(metric), "period") for metric in (usage.PERIOD_COST, budget.TOTAL_BUDGET)
            ),
        },
        looks.BUDGET_USED,
    ),
    figure(
        "Today",
        "Tokens of every type, and model calls. Calls with no known price are missing from every cost.",
        {
            "tokens": total(of(usage.PERIOD_TOKENS, period="today")),
            "calls": total(of(usage.PERIOD_CALLS, period="today")),
            "unpriced": total(of(usage.PERIOD_UNPRICED, period="today")),
        },
    ),
]
_COST = [
    graph(
        "Cost per hour",
        "The rate of spending, by model.",
        {"{{model}} ({{provider}})": per_hour(of(usage.COST), "provider", "model")},
        looks.DOLLARS,
        stacked=True,
    ),
    bars(
        "Cost in this range",
        "By the platform that the work came from.",
        {"{{platform}}": in_range(of(usage.COST), "platform")},
        looks.DOLLARS,
    ),
]
_TOKENS = [
    graph(
        "Tokens per hour",
        "By type. Cache reads are cheap, so a large share of them is good.",
        {"{{token_type}}": per_hour(of(usage.TOKENS), "token_type")},
        stacked=True,
    ),
    graph(
        "Model calls per hour",
        "Answered calls, and those of them that have no known price.",
        {
            "{{model}}": per_hour(of(usage.CALLS), "model"),
            "{{model}}, unpriced": per_hour(of(usage.UNPRICED), "model"),
        },
    ),
    graph(
        "Busiest session",
        "The most uncached tokens that one session used within the hour before. A runaway shows here first.",
        {"{{platform}}": f"max by (platform) ({of(usage.BUSIEST)})"},
    ),
]
_USUAL = [
    graph(
        title,
        "Over the last 24 hours, beside a usual day of the last 14.",
        {"{{period}} ({{profile}})": of(unusual.FACTOR, factor=factor)},
    )
    for factor, title in (
        ("turns", "Turns in a day"),
        ("calls_per_turn", "Calls per turn"),
        ("prompt_tokens", "Prompt size"),
    )
]
_WORK = [
    bars(
        "Sessions in this range",
        "Sessions started, by platform.",
        {"{{platform}}": in_range(of(usage.SESSIONS), "platform")},
        looks.COUNT,
    ),
    bars(
        "Tool calls in this range",
        "The ten tools that were called most.",
        {"{{tool}}": f"sort_desc(topk(10, {in_range(of(usage.TOOL_CALLS), 'tool')}))"},
        looks.COUNT,
    ),
]
_LIMIT_HISTORY = graph(
    "Quotas over time", "Each window falls to zero at its reset.", {_WINDOW: of(account.USED)}, looks.SHARE_USED
)
_LIMIT_TABLES = [
    table(
        "Resets",
        "When each quota starts afresh.",
        of(account.USED),
        {"profile": "Profile", "provider": "Provider", "window": "Window", "scope": "Scope"},
        [Column("Used", of(account.USED), looks.SHARE_USED), Column("Resets", instant(of(account.RESET)), looks.WHEN)],
        key=("profile", "provider", "window", "scope"),
        sort="-Used",
    ),
    table(
        "Plans and logins",
        "Each provider's plan, how fresh its figures are, and why any are missing.",
        of(account.PROVIDER),
        {"profile": "Profile", "provider": "Provider", "plan": "Plan", "state": "State", "reason": "Reason"},
        [
            Column("Fetched", instant(of(account.FETCHED)), looks.WHEN),
            Column("Credit", of(account.BALANCE), looks.DOLLARS, blank="-"),
            Column("Credits", of(account.CREDITS), looks.COUNT, blank="-"),
            Column("Runs out", instant(of(running_out.RUNS_OUT_AT)), looks.WHEN, blank="-"),
            Column("Login ends", instant(of(account.LOGIN_EXPIRY)), looks.WHEN, blank="-"),
        ],
        key=("profile", "provider"),
    ),
]
_REFUSALS = [
    graph(
        "Failed model calls per hour",
        "From Hermes' log, one per attempt, by HTTP status or cause.",
        {"{{provider}} {{status}}": per_hour(of(failures.CALLS_FAILED), "provider", "status")},
        stacked=True,
    ),
    graph(
        "Gemini refusals per hour",
        "Gemini gives no quota figure, only refusals.",
        {"{{profile}}": per_hour(of(gemini.COUNT), "profile")},
    ),
]

BOARD = Board(
    "hermes-spend",
    "Spend and quotas",
    "What the agent costs, and how much of each provider's quota is spent.",
    {
        "Spend": [_TOTALS, _COST, _TOKENS, _USUAL, _WORK],
        "Quotas": [[LIMITS_USED, _LIMIT_HISTORY], _LIMIT_TABLES, _REFUSALS],
    },
    since="7d",
)
