"""One issue in words, the same on the screen, in an alert and in JSON."""

import re
import shlex
from functools import cache

from bridge.model.snapshot import SOURCE_UNKNOWN, OpenIssue
from bridge.screen.topic import Case, View, Wording, guarded
from bridge.screen.topics import all_topics
from bridge.text.document import Line, Span, Style, bracketed, line, name, text_of
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.issues import EXPORTER_DOWN, SOURCE_CRASHED
from exporter.sources import gateway


def _if_gone(_: View, issue: OpenIssue) -> str | None:
    what = "{profile}" if issue.reason == "folder is gone" else "{id}"
    hint = (
        f"Ask the agent where it went, and put it back. If it is gone on purpose, run `hermes-exporter forget {what}`."
    )
    return hint if issue.reason.endswith(" is gone") else None


_OF_NO_SOURCE = {
    EXPORTER_DOWN.name: Wording(
        "Unreachable",
        "Nothing about the agent is known. The exporter (or Prometheus), its machine or the way there is down.",
        "Write to the agent to see whether its machine is up. Then run `hermes-bridge doctor`.",
        recovery="Reachable again",
    ),
    SOURCE_CRASHED.name: Wording(
        "A part of the monitor crashed",
        "This is a bug in the exporter, not a fault of Hermes. That source is not checked, but the others still are.",
        "Hermes needs nothing. Run `hermes-exporter --once --log-level debug` and report the traceback.",
        recovery="That part of the monitor works again",
    ),
    SOURCE_UNKNOWN: Wording(
        "Not checked",
        "The monitor cannot read this part of Hermes, so a fault there would go unseen.",
        "Ask the agent whether that part works. Run `hermes-bridge doctor` to see why it cannot be read.",
        recovery="Checked again",
        advice=_if_gone,
    ),
}
_UNKNOWN_KIND = Wording("Issue", "", "This bridge is older than its exporter; upgrade it for advice.")
_PLACEHOLDER = re.compile(r"\{(id|name|board|task|profile)\}")
_HERMES_COMMAND = re.compile(r"(?<!\S)hermes (?=(\w+))")


@cache
def all_wording() -> dict[str, Wording]:
    """By kind."""
    tables = (topic.wording for topic in all_topics().values())
    return {kind.name: wording for table in tables for kind, wording in table.items()} | _OF_NO_SOURCE


def case_of(issue: OpenIssue) -> Case:
    return _wording(issue.kind).by_reason.get(issue.reason, Case())


def title(kind: str) -> Line:
    wording = all_wording().get(kind)
    return line(wording.title) if wording else line("Issue ", name(kind.replace("_", " ")))


def good_news(issue: OpenIssue, view: View | None = None) -> Line:
    """Empty where the topic has none."""
    topic = None if issue.kind in _OF_NO_SOURCE else all_topics().get(issue.source)
    by_facts = guarded(topic.recovery, view, issue) if topic and view else ()
    return by_facts or line(_wording(issue.kind).recovery)


def describe(issue: OpenIssue, view: View | None = None) -> Line:
    """Such as `Cron run failed: stock-sync (timeout, 3 in a row)`. Without a view there are no figures."""
    figure, own_title = _wording(issue.kind).figure, case_of(issue).title
    what, reason = with_subject(line(own_title) or title(issue.kind), issue), issue.reason.replace("_", " ")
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
    wording = _wording(issue.kind)
    by_facts = guarded(lambda: line(advise(view, issue))) if view and (advise := wording.advice) else ()
    board, _, task = issue.subject.partition("/")
    values = {"id": issue.subject, "name": issue.name or issue.subject, "board": board, "task": task}
    values["profile"] = issue.profile
    shares_gateway = view is not None and view.facts.word(gateway.INFO, "evidence") == "root"

    def for_profile(command: re.Match[str]) -> str:
        is_the_roots = issue.profile in ("", DEFAULT_PROFILE) or (shares_gateway and command[1] == "gateway")
        return command[0] if is_the_roots else f"hermes -p {shlex.quote(name(issue.profile).text)} "

    def filled(span: Span) -> Line:
        pieces = _PLACEHOLDER.split(span.text)
        words = [name(values[key] or key.upper()) for key in pieces[1::2]]
        if span.style is not Style.CODE:
            return line(*(words[at // 2] if at % 2 else span._replace(text=each) for at, each in enumerate(pieces)))
        pieces[::2] = (_HERMES_COMMAND.sub(for_profile, each) for each in pieces[::2])
        pieces[1::2] = (shlex.quote(word.text) for word in words)
        return (Span("".join(pieces), Style.CODE),)

    return line(*map(filled, by_facts or line(case_of(issue).hint or wording.hint)))


def general_hint(kind: str) -> str:
    """For the runbook, where there is no issue to fill it in from."""
    return _PLACEHOLDER.sub(lambda found: found[1].upper(), _wording(kind).hint)


def _wording(kind: str) -> Wording:
    return all_wording().get(kind, _UNKNOWN_KIND)


def _says(words: Line, phrase: str) -> bool:
    said = " ".join(re.findall(r"\w+", text_of(words).casefold()))
    return f" {phrase.casefold()} " in f" {said} "
