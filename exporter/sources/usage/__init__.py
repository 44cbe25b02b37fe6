"""Tokens, calls and estimated cost, with budgets, unusual usage and runaway sessions."""

from collections.abc import Iterator

from exporter.base.errors import SchemaMissing, Unknown
from exporter.hermes.usage_table import Amount
from exporter.model.metrics import Measure, counter, gauge
from exporter.model.verdicts import SOURCE_STATE, SourceState
from exporter.probes.state_db import survey
from exporter.sdk.source import Context, Finding, PartlyRead, Section, Source, unknown_part
from exporter.settings import values as v
from exporter.settings.fields import setting, source_settings
from exporter.sources.usage import budget, unusual
from exporter.sources.usage.counting import current_ledger
from exporter.sources.usage.issues import USAGE_RUNAWAY
from exporter.sources.usage.ledger import LEDGER_FORMAT, UsageLedger
from exporter.sources.usage.periods import Calendar, by_period, last_hour


@source_settings("usage")
class UsageSettings:
    runaway_tokens: float = setting("3000000", v.number(1), "Uncached tokens that one session may use in an hour.")


TOKEN_TYPES = ("input", "output", "cache_read", "cache_write")

_ROUTE = ("platform", "provider", "model")

TOKENS = counter("tokens_total", "Tokens used since the exporter first saw the home.", *_ROUTE, "token_type")
COST = counter("cost_usd_total", "Hermes' estimate of the cost of the calls that have a price.", *_ROUTE)
CALLS = counter("model_calls_total", "Model calls that were answered, side calls included.", *_ROUTE)
UNPRICED = counter("unpriced_model_calls_total", "Model calls that have no known price.", *_ROUTE)
SESSIONS = counter("sessions_started_total", "Sessions started.", "platform")
TOOL_CALLS = counter("tool_calls_total", "Tool calls that returned.", "tool")
JOB_COST = counter("cron_job_cost_usd_total", "Estimated cost of a cron job's runs.", "job_id")

PERIOD_COST = gauge(
    "usage_cost_usd", "Estimated cost by period: hour, today, month or stored. Absent if no call had a price.", "period"
)
PERIOD_TOKENS = gauge("usage_tokens", "Tokens used by period.", "period", "token_type")
PERIOD_CALLS = gauge("usage_calls", "Model calls by period.", "period")
PERIOD_UNPRICED = gauge("usage_unpriced_calls", "Model calls with no known price, by period.", "period")
BUSIEST = gauge(
    "usage_busiest_session_tokens", "The most uncached tokens that one session used in the last hour.", "platform"
)
BEGAN = gauge(
    "usage_counting_start_timestamp_seconds", "When counting began. Periods are estimates before it.", detail=True
)


def read(context: Context) -> Iterator[Finding]:
    calendar = Calendar(context.now, context.timezone)
    total = list(budget.of_all_profiles(context, calendar))
    yield from total
    try:
        ledger = current_ledger(context, calendar)
    except (Unknown, SchemaMissing) as error:
        if not total:
            raise
        # The budget of all profiles is judged all the same.
        is_unused = isinstance(error, SchemaMissing) and context.stored(LEDGER_FORMAT).value.began_at is None
        yield from (PartlyRead(SourceState.UNSUPPORTED, str(error)),) if is_unused else unknown_part(str(error))
        return
    # Every period turns over on a whole minute.
    stamp = (context.shared(survey), calendar.minutes)
    yield from context.files.remember((context.path, read), stamp, lambda: tuple(_findings(context, ledger, calendar)))


def _findings(context: Context, ledger: UsageLedger, calendar: Calendar) -> Iterator[Finding]:
    yield from _counters(ledger)
    yield BEGAN(ledger.began_at)
    periods = by_period(ledger, calendar)
    yield from budget.of_one_profile(context, periods)
    yield from unusual.read(context, ledger, calendar)
    yield from _runaways(context, last_hour(ledger, calendar))
    if any(summary.bad_rows for summary in ledger.summaries.values()):
        # What was read can still prove a fault, but a sum with a row left out would be too low.
        yield from unknown_part("state.db has a bad usage row")
    else:
        yield from _periods(periods)


def _periods(periods: dict[str, Amount]) -> Iterator[Finding]:
    for period, amount in periods.items():
        yield PERIOD_COST(amount.usd, period=period)
        yield PERIOD_CALLS(round(amount.calls), period=period)
        yield PERIOD_UNPRICED(round(amount.unpriced_calls), period=period)
        for token_type in TOKEN_TYPES:
            yield PERIOD_TOKENS(round(getattr(amount, token_type)), period=period, token_type=token_type)


def _counters(ledger: UsageLedger) -> Iterator[Finding]:
    for route in ledger.routes:
        labels, amount = {"platform": route.platform, "provider": route.provider, "model": route.model}, route.amount
        for token_type in TOKEN_TYPES:
            yield TOKENS(getattr(amount, token_type), token_type=token_type, **labels)
        yield CALLS(amount.calls, **labels)
        yield UNPRICED(amount.unpriced_calls, **labels)
        yield COST((amount.usd or 0) if route.priced else None, **labels)
    for platform, sessions in ledger.sessions.items():
        yield SESSIONS(sessions, platform=platform)
    for tool, calls in ledger.tools.items():
        yield TOOL_CALLS(calls, tool=tool)
    for job_id, spent in ledger.jobs.items():
        yield JOB_COST(spent.amount.usd or 0, job_id=job_id)


def _runaways(context: Context, sessions: list[tuple[str, Amount]]) -> Iterator[Finding]:
    busiest: dict[str, int] = {}
    for platform, amount in sessions:
        busiest[platform] = max(busiest.get(platform, 0), round(amount.uncached))
    for platform, tokens in busiest.items():
        yield BUSIEST(tokens or None, platform=platform)
        if tokens >= context.settings.of(UsageSettings).runaway_tokens:
            yield USAGE_RUNAWAY(platform, name=platform)


_MEASURES = (
    Measure("cost", COST, epoch=BEGAN),
    Measure("tokens", TOKENS, epoch=BEGAN),
    Measure("calls", CALLS, epoch=BEGAN),
    Measure("unpriced_calls", UNPRICED, epoch=BEGAN),
    Measure("job_cost", JOB_COST, by=("job_id",), named_by="job", epoch=BEGAN),
    Measure("usage_factor", unusual.FACTOR, by=("factor", "period"), is_kept=False),
    *(Measure(f"{by}_cost", COST, by=(by,), epoch=BEGAN) for by in ("model", "platform")),
    *(Measure(f"{by}_tokens", TOKENS, by=(by,), epoch=BEGAN) for by in ("model", "platform")),
    Measure("month_cost", PERIOD_COST, {"period": ("month",)}),
    Measure("month_budget", budget.BUDGET, {"period": ("month",)}),
    Measure("spend_hidden", SOURCE_STATE, {"source": ("usage",), "state": ("unknown", "stale")}),
)
SOURCE = Source("usage", read, title="Spend", rank=70, section=Section.MODELS, stores=("state.db",), measures=_MEASURES)
