"""Serving the last 24 hours beside the usual day, and raising what is unusual."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from exporter.base.clock import DAY
from exporter.base.errors import Unknown, Unsupported
from exporter.model.metrics import gauge
from exporter.probes.cron.jobs import read_jobs
from exporter.sdk.source import Context, Finding, KeepFiring
from exporter.sources.usage.counting import settle
from exporter.sources.usage.issues import USAGE_UNUSUAL
from exporter.sources.usage.ledger import EARLIER_DAYS_FORMAT, JOB, SLOT, UsageLedger, Work
from exporter.sources.usage.periods import Calendar
from exporter.sources.usage.usual import UsageWindow, Usual, excesses, usual_of

RECENT, USUAL = "recent", "usual"
_MOST_PARTS = 5
_SHARE_TO_GO_ON = 2 / 3

FACTOR = gauge(
    "usage_factor",
    "What makes up the cost: cost_usd, tokens, turns, calls_per_turn, a call's prompt_tokens and output_tokens, "
    "cache_ratio and usd_per_million_tokens. The period is recent (24 hours) or usual (a day of the last 14).",
    *("factor", "period"),
)
PART = gauge(
    "usage_part",
    "The dearest parts of the last 24 hours by platform, job or model, in usd or else in tokens. "
    "By unusual it is the place of `usage_unusual`, under its model's name.",
    *("by", "name", "unit", "period"),
    detail=True,
)


class _Memory:
    stamp: object = None
    usual: Usual | None = None


def read(context: Context, ledger: UsageLedger, calendar: Calendar) -> Iterator[Finding]:
    now, slots, usual = context.now, ledger.slots or {}, _usual(context, ledger, calendar)
    window = UsageWindow(slots, since := now - DAY - SLOT, now)  # a daily job's last run stays until its next
    for period, work in ((RECENT, window.whole), (USUAL, usual and usual.whole)):
        for factor, value in work.factors.items() if work else ():
            yield FACTOR(value and round(value, 6), factor=factor, period=period)
    for place, work in islice(window.by_place.items(), _MOST_PARTS):
        by, _, name = place.partition(":")
        yield from _part(by, name, work, usual.by_place[place].work if usual and place in usual.by_place else None)
    for model, work in islice(window.by_model().items(), _MOST_PARTS):
        yield from _part("model", model, work, None)
    if usual:
        unsettled = UsageWindow(slots, ledger.settled_at, now) if since < ledger.settled_at <= now else window
        yield from _judge(context, unsettled, usual)


def _usual(context: Context, ledger: UsageLedger, calendar: Calendar) -> Usual | None:
    memory, days = context.memory(_Memory), context.stored(EARLIER_DAYS_FORMAT).value.days or {}
    used_yesterday = min(ledger.slots or (), default=calendar.now) < calendar.today_start
    if (stamp := (calendar.today, used_yesterday, tuple(days))) != memory.stamp:
        memory.stamp, memory.usual = stamp, usual_of(days, calendar.today, used_yesterday=used_yesterday)
    return memory.usual


def _part(by: str, name: str, work: Work, usual: Work | None) -> Iterator[Finding]:
    for period, each in ((RECENT, work), (USUAL, usual)):
        value = each and (round(each.usd, 6) if work.is_paid else round(each.prompt + each.output))
        yield PART(value, by=by, name=name, unit="usd" if work.is_paid else "tokens", period=period)


def _judge(context: Context, window: UsageWindow, usual: Usual) -> Iterator[Finding]:
    sure = excesses(window, usual)
    found = sure or excesses(window, usual, _SHARE_TO_GO_ON)
    excess = next((each for each in found if each.goes_on(window.timelines[each.place], window.now)), None)
    if excess:
        yield from _part("unusual", next(iter(window.by_model(excess.place))), excess.work, excess.usual)
        issue = USAGE_UNUSUAL(name=_name(context, excess.place), reason=excess.reason)
        yield issue if sure else KeepFiring(issue)
    elif sure:
        settle(context)


def _name(context: Context, place: str) -> str:
    name = place.partition(":")[2]
    with suppress(Unknown, Unsupported):
        jobs = read_jobs(context) if place.startswith(JOB) else None
        name = next((job.name for job in jobs or () if job.id == name), "") or name
    return f"job {name}" if place.startswith(JOB) else name
