"""One issue in words, the same on the screen, in an alert and in JSON."""

import re
import shlex

from bridge.model.measures import shares_gateway
from bridge.screen.diagnosis import EXPLANATIONS
from bridge.screen.topics import all_topics
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.issues import KINDS, NOT_CHECKED, Case, Kind
from exporter.screen.document import Line, Span, Style, bracketed, line, name, text_of
from exporter.screen.snapshot import OpenIssue
from exporter.screen.topic import Topic, View, guarded
from exporter.sources import all_sources


def _if_gone(_: View, issue: OpenIssue) -> str | None:
    what = "{profile}" if issue.reason == "folder is gone" else "{id}"
    hint = f"Put it back, or tell the agent to. If it is gone on purpose, run `hermes-exporter forget {what}`."
    return hint if issue.reason.endswith(" is gone") else None


_OF_NO_SOURCE = Topic(hints={NOT_CHECKED: _if_gone})
_UNKNOWN_KIND = "This bridge is older than its exporter; upgrade it for advice."
_PLACEHOLDER = re.compile(r"\{(id|name|board|task|profile)\}")
_HERMES_COMMAND = re.compile(r"(?<!\S)hermes (?=(\w+))")


def kind_named(kind: str) -> Kind | None:
    """`None` for one that only a newer exporter has."""
    all_sources()  # which declare the kinds
    return KINDS.get(kind)


def case_of(issue: OpenIssue) -> Case:
    kind = kind_named(issue.kind)
    return (kind and (kind.by_reason.get(issue.cause) or kind.by_reason.get(issue.reason))) or Case()


def title(kind: str) -> Line:
    return line(known.title) if (known := kind_named(kind)) else line("Issue ", name(kind.replace("_", " ")))


def good_news(issue: OpenIssue, view: View | None = None) -> Line:
    """Empty where the kind has none."""
    if not (kind := kind_named(issue.kind)):
        return ()
    return (guarded(_topic(kind).recovery, view, issue) if view else ()) or line(kind.recovery)


def question(issue: OpenIssue, view: View | None) -> Line:
    """Empty where there are no facts to word it with."""
    return guarded(_topic(KINDS[issue.kind]).question, view, issue) if view else ()


def describe(issue: OpenIssue, view: View | None = None) -> Line:
    """Such as `Cron run failed: stock-sync (timeout, 3 in a row)`. Without a view there are no figures."""
    kind, own_title = kind_named(issue.kind), case_of(issue).title
    figure = _topic(kind).figures.get(kind) if kind else None
    what, known = with_subject(line(own_title) or title(issue.kind), issue), EXPLANATIONS.get(issue.cause)
    reason = known.label if known and known.label and not _says(what, known.label) else issue.reason.replace("_", " ")
    return line(
        what,
        bracketed(
            None if own_title or _says(what, reason) else name(reason),
            guarded(lambda: line(figure(view, issue))) if view and figure else None,
            f"last seen {view.ago(issue.last_seen)}" if view and issue.last_seen else None,
        ),
    )


def with_subject(words: Line, issue: OpenIssue) -> Line:
    subject = issue.name or issue.subject
    # A name of the owner's choosing always shows, or a job called "run" would lose it.
    is_said = subject.casefold() == issue.subject.casefold() and _says(words, subject)
    return line(words, ": ", name(subject)) if subject and not is_said else words


def advice(issue: OpenIssue, view: View | None = None) -> Line:
    """The first thing to try, ready to copy."""
    if not (kind := kind_named(issue.kind)):
        return line(_UNKNOWN_KIND)
    by_facts = guarded(lambda: line(advise(view, issue))) if view and (advise := _topic(kind).hints.get(kind)) else ()
    board, _, task = issue.subject.partition("/")
    values = {"id": issue.subject, "name": issue.name or issue.subject, "board": board, "task": task}
    values["profile"] = issue.profile
    is_guest = view is not None and shares_gateway(view.facts)

    def for_profile(command: re.Match[str]) -> str:
        is_the_roots = issue.profile in ("", DEFAULT_PROFILE) or (is_guest and command[1] == "gateway")
        return command[0] if is_the_roots else f"hermes -p {shlex.quote(name(issue.profile).text)} "

    def filled(span: Span) -> Line:
        pieces = _PLACEHOLDER.split(span.text)
        words = [name(values[key] or key.upper()) for key in pieces[1::2]]
        if span.style is not Style.CODE:
            return line(*(words[at // 2] if at % 2 else span._replace(text=each) for at, each in enumerate(pieces)))
        pieces[::2] = (_HERMES_COMMAND.sub(for_profile, each) for each in pieces[::2])
        pieces[1::2] = (shlex.quote(word.text) for word in words)
        return (Span("".join(pieces), Style.CODE),)

    known = EXPLANATIONS.get(issue.cause)
    hint = by_facts or line(case_of(issue).hint or (known and known.hint) or kind.hint)
    return line(*map(filled, hint))


def general_hint(kind: str) -> str:
    """For the runbook, where there is no issue to fill it in from."""
    return _PLACEHOLDER.sub(lambda found: found[1].upper(), KINDS[kind].hint)


def _topic(kind: Kind) -> Topic:
    return all_topics().get(kind.source, _OF_NO_SOURCE)


def _says(words: Line, phrase: str) -> bool:
    said = " ".join(re.findall(r"\w+", text_of(words).casefold()))
    return f" {phrase.casefold()} " in f" {said} "
