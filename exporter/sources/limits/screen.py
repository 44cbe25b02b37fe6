"""How much of each provider's quota is spent."""

from collections.abc import Callable, Iterator, Sequence

from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.metrics import Metric
from exporter.screen import humanize
from exporter.screen.document import Line, bold, bracketed, joined, line, name
from exporter.screen.snapshot import OpenIssue, Row
from exporter.screen.topic import Topic, View
from exporter.sources.limits import account, running_out
from exporter.sources.limits.account import State
from exporter.sources.limits.issues import CREDIT_LOW, LOGIN_EXPIRING, QUOTA_EXHAUSTED
from exporter.sources.limits.quota import NAMES, UNKNOWN_FORM
from exporter.sources.providers.screen import gemini_lines

_NEARLY_SPENT = 0.9


def _providers(view: View) -> list[Row]:
    """Those with a line. Prometheus keeps no order, so it is set here."""
    rows = (row for row in view.facts.rows(account.PROVIDER) if row.label("state") != State.NOT_CONFIGURED)
    return sorted(rows, key=lambda row: (row.label("provider") not in NAMES, row.label("name")))


def _windows(view: View, provider: Row) -> list[Row]:
    rows = view.facts.rows(account.WINDOW, provider=provider.label("provider"))
    return sorted(rows, key=lambda row: row.label("position"))


def _summary(views: Sequence[View]) -> Iterator[Line]:
    lines = []
    for view in views:
        tag = None if view.profile.name == DEFAULT_PROFILE else view.tag  # the root's logins are everyone's
        quotas = (each for provider in _providers(view) for each in _lines(view, provider))
        lines += [line(tag, each) for each in (*quotas, *gemini_lines(view))]
    if lines:
        yield from (line("🧠 ", bold("Quota used")), *lines)


def _lines(view: View, provider: Row) -> Iterator[Line]:
    title, windows = name(provider.label("name")), _windows(view, provider)
    if not windows:
        balance, reason = _balance(view, provider), provider.label("reason")
        yield line(title, " ", balance or line(humanize.NO_DATA, line(": ", name(reason)) if reason else None))
    for scope in sorted(dict.fromkeys(window.label("scope") for window in windows), key=bool):
        shares = [_share(view, window) for window in windows if window.label("scope") == scope]
        mark = "⚠️ " if any(alarming for _, alarming in shares) else None
        yield line(mark, joined(" ", (title, name(scope))), " ", joined(" · ", (text for text, _ in shares)))
    if windows and provider.label("reason") == UNKNOWN_FORM:
        yield line("❔ ", title, f": {UNKNOWN_FORM}")


def _share(view: View, window: Row) -> tuple[Line, bool]:
    which = {label: window.label(label) for label in account.USED.labels}
    used, reset = view.facts.value(account.USED, **which), view.facts.value(account.RESET, **which)
    wait = None if reset is None else humanize.countdown(reset - view.now) if reset > view.now else "reset due"
    alarming = window.label("severity") in ("warning", "critical") or (used or 0) >= _NEARLY_SPENT
    return line(humanize.NO_DATA if used is None else _percent(used), bracketed(wait)), alarming


def _percent(ratio: float) -> str:
    """Rounding never reaches the mark for ⚠️, or says that all is spent while some is left."""
    highest = 89 if ratio < _NEARLY_SPENT else 99 if ratio < 1 else 100
    return f"{min(ratio * 100, highest):.0f}%"


def _balance(view: View, provider: Row) -> str | None:
    balance = view.facts.value(account.BALANCE, provider=provider.label("provider"))
    if (count := view.facts.value(account.CREDITS, provider=provider.label("provider"))) is not None:
        return f"{int(count):,} credits left"
    if balance is not None:
        return f"${balance:,.2f} of credit left"
    spent = view.facts.value(account.KEY_SPEND, provider=provider.label("provider"))
    return None if spent is None else f"${spent:,.2f} spent this month"


def _details(view: View) -> Iterator[Line]:
    for provider in _providers(view):
        fetched = view.facts.value(account.FETCHED, provider=provider.label("provider"))
        expiry = view.facts.value(account.LOGIN_EXPIRY, provider=provider.label("provider"))
        windows = _windows(view, provider)
        labels = joined(", ", (name(window.label("window")) for window in windows))
        yield joined(
            " · ",
            (
                line(name(provider.label("name")), bracketed(name(provider.label("plan")))),
                line("figures for ", labels) if windows else None,
                _balance(view, provider) if windows else None,
                f"login until {view.at(expiry)}" if expiry else None,
                f"read {view.ago(fetched)}" if fetched and provider.label("reason") else None,
                name(provider.label("reason")),
            ),
        )
    absent = sorted(view.facts.rows(account.PROVIDER, state=State.NOT_CONFIGURED), key=lambda row: row.label("name"))
    if absent:
        yield line("Not configured: ", joined(", ", map(_absent, absent)))


def _absent(provider: Row) -> Line:
    reason = provider.label("reason")
    return line(name(provider.label("name")), bracketed(name(reason)) if reason != "no login" else None)


def _countdown(metric: Metric, words: str) -> Callable[[View, OpenIssue], str | None]:
    def figure(view: View, issue: OpenIssue) -> str | None:
        at = view.facts.value(metric, provider=issue.subject)
        return words.format(left=humanize.countdown(at - view.now), at=view.at(at)) if at else None

    return figure


TOPIC = Topic(
    details=_details,
    summary=_summary,
    figures={
        LOGIN_EXPIRING: _countdown(account.LOGIN_EXPIRY, "in {left}"),
        QUOTA_EXHAUSTED: _countdown(running_out.BACK_AT, "resets in {left}, {at}"),
        CREDIT_LOW: _countdown(running_out.RUNS_OUT_AT, "lasts about {left}"),
    },
)
