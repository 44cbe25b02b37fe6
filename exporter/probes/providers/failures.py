"""Whether a provider's calls keep failing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from exporter.base.clock import CLOCK_SLACK, DAY, MINUTE
from exporter.base.errors import SchemaMissing, Unknown
from exporter.base.files import stat_file
from exporter.base.store import Format
from exporter.hermes.config import bare_model
from exporter.hermes.fields import to_time
from exporter.hermes.sqlite import Database
from exporter.hermes.tally import LOG_IS_AHEAD, Tally
from exporter.hermes.usage_table import PAGE_BITS
from exporter.model.issues import Cause, Issue
from exporter.model.metrics import Sample, counter, gauge
from exporter.probes import state_db
from exporter.probes.causes.calls import FAILED_CALLS, FailedCall
from exporter.probes.providers.issues import PROVIDER_FAILING
from exporter.sdk.source import Context, Finding, KeepFiring

_ENOUGH, _WINDOW = 5, 15 * MINUTE
_ENOUGH_GIVEN_UP = 2
_LASTING = (Cause.OUT_OF_CREDIT, Cause.KEY_REFUSED, Cause.MODEL_GONE)
"""No retry cures these, so one failed call tells."""
_FOLLOWED_FOR = 7 * DAY

CALLS_FAILED = counter(
    "provider_failures_total",
    "Failed model calls, one per attempt. The status is an HTTP code, timeout, network or other.",
    *("provider", "status"),
)
RECENT = gauge("provider_recent_failures", "Failed model calls in the last 15 minutes.", "provider", detail=True)
UNANSWERED = gauge(
    "provider_unanswered_calls",
    "Calls of a failing provider since its last answer, by the cause of their failure.",
    *("provider", "cause"),
    detail=True,
)
LAST_FAILURE = gauge(
    "provider_last_failure_timestamp_seconds", "The newest failed call in the log.", "provider", detail=True
)


FAILURES_FORMAT = Format("provider-failures", 1, Tally)


def read_failures(context: Context) -> Iterator[Finding]:
    failures = context.log(FAILED_CALLS).recent
    stored = context.stored(FAILURES_FORMAT)
    tally = stored.value
    since = min(tally.until, context.now)
    tally.add(((each.time, f"{each.provider} {each.status}") for each in failures if each.time >= since), context.now)
    stored.save()
    for key, count in tally.counts.items():
        provider, _, status = key.partition(" ")
        yield CALLS_FAILED(count, provider=provider, status=status)
    recent = Counter(failure.provider for failure in _in_window(context))
    for provider, time in {failure.provider: failure.time for failure in failures}.items():
        yield RECENT(recent[provider], provider=provider)
        yield LAST_FAILURE(time, provider=provider)
    yield from failing_providers(context)
    if failures and failures[-1].time > context.now + CLOCK_SLACK:
        raise Unknown(LOG_IS_AHEAD)


def failing_providers(context: Context) -> Iterator[Sample | Issue | KeepFiring]:
    log = context.log(FAILED_CALLS)
    by_provider = context.files.remember((context.path, _by_provider), log, lambda: _by_provider(log.recent))
    for provider, failures in by_provider.items():
        answered_at = context.memory(_Answered)
        if failures[-1].time <= max(answered_at.get(provider, 0), context.now - _FOLLOWED_FOR):
            continue
        if len(failures) < _ENOUGH and not any(each.was_last_attempt or each.cause in _LASTING for each in failures):
            continue
        answered_at |= answers(context)
        earliest, latest = answered_at.get(provider, 0), context.now + CLOCK_SLACK
        if streak := [failure for failure in failures if earliest < failure.time <= latest]:
            yield from _judge(context, streak, max(answered_at.values(), default=0))


class _Answered(dict[str, float]):
    """By provider. It spares the query for failures that are known to be over."""


def _by_provider(failures: Sequence[FailedCall]) -> dict[str, list[FailedCall]]:
    by_provider = defaultdict(list)
    for failure in failures:
        if failure.cause is not Cause.CONTEXT_TOO_LONG:  # that is the chat's trouble, and not the provider's
            by_provider[failure.provider].append(failure)
    return by_provider


def _judge(context: Context, streak: list[FailedCall], any_answer_at: float) -> Iterator[Sample | Issue | KeepFiring]:
    last, is_main = streak[-1], _is_main_model(context, streak[-1].model)
    recent = [each for each in streak if each.time >= context.now - _WINDOW]
    # A 403 can also be a filter's refusal of one prompt.
    is_refused = last.cause in _LASTING and (last.status != "403" or len(streak) > 1)
    given_up = sum(each.was_last_attempt for each in streak)
    is_failing = len(recent) >= _ENOUGH or (is_main and (is_refused or given_up >= _ENOUGH_GIVEN_UP))
    if not (is_failing or is_main):
        return
    began = (streak if is_main and last.cause in _LASTING else recent or streak)[0].time
    issue = PROVIDER_FAILING(
        last.provider,
        name=last.provider,
        reason=last.reason,
        since=began,
        critical=any_answer_at <= began,
        diagnosis=last.diagnosis,
    )
    # Time alone mends nothing: while no call is made, nobody knows that the model is back.
    yield issue if is_failing else KeepFiring(issue)
    for cause, count in Counter(each.cause for each in streak).items():
        yield UNANSWERED(count, provider=last.provider, cause=cause)


def _is_main_model(context: Context, model: str) -> bool:
    try:
        return bare_model(model) == bare_model(context.config.model)
    except Unknown:  # a gateway keeps its model while the config is broken
        return True


def _in_window(context: Context) -> list[FailedCall]:
    earliest, latest = context.now - _WINDOW, context.now + CLOCK_SLACK
    return [failure for failure in context.log(FAILED_CALLS).recent if earliest <= failure.time <= latest]


def answers(context: Context) -> Mapping[str, float]:
    """When each provider last answered."""
    found: dict[str, float] = {}
    for page in context.shared(_answers_by_page).values():
        found |= {provider: time for provider, time in page.items() if time > found.get(provider, -1)}
    return {provider: time for provider, time in found.items() if time <= context.now + CLOCK_SLACK}


class _Pages(dict[tuple[int, int], Mapping[str, float]]):
    """The last answers in each page of the usage table, by its number and mark."""


def _answers_by_page(context: Context) -> _Pages:
    """`last_seen` has no index, so this runs only while calls fail, and only on the pages that have changed."""
    pages = context.memory(_Pages)
    if stat_file(context.path / state_db.FILE) is None:
        return _Pages()
    if (marks := context.shared(state_db.survey).usage_marks) is None:
        raise SchemaMissing(f"{state_db.FILE} lacks a table or column")
    if changed := marks.items() - pages.keys():
        read = context.files.read(
            context.path / state_db.FILE, lambda db: {it: _last_answers(db, it[0]) for it in changed}
        )
        pages |= read or {}
    for outdated in pages.keys() - marks.items():
        pages.pop(outdated, None)
    return _Pages(pages)


def _last_answers(database: Database, page: int) -> Mapping[str, float]:
    # A side call, such as the one for a title, may use another model and proves nothing.
    rows = database.rows(
        "SELECT lower(billing_provider), max(last_seen) FROM session_model_usage"
        " WHERE rowid BETWEEN ? AND ? AND task = '' AND api_call_count > 0 GROUP BY 1",
        (page << PAGE_BITS, ((page + 1) << PAGE_BITS) - 1),
    )
    return {str(provider).lower(): to_time(seen) or 0 for provider, seen in rows}
