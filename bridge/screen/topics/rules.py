"""Whether the agent sees its rules."""

from collections.abc import Iterator

from bridge.model.snapshot import OpenIssue
from bridge.screen.topic import Topic, View, Wording
from bridge.text.document import Line, joined, line, name
from exporter.sources import rules


def _details(view: View) -> Iterator[Line]:
    facts = view.facts
    without = []
    for row in sorted(facts.rows(rules.INFO), key=lambda row: row.label("platform")):
        platform, state = row.label("platform"), row.label("state")
        if state == "none":
            without.append(name(platform))
            continue
        length = facts.value(rules.LENGTH, platform=platform)
        started = facts.value(rules.SESSION_START, platform=platform)
        verdict = line(name(row.label("file")), " is ", name(state.replace("_", " ")), " on ", name(platform))
        figures = (length and f"{length:,.0f} characters", started and f"chat began {view.at(started)}")
        yield joined(" · ", (verdict, *(figure for figure in figures if figure and state != "loaded")))
    if without:
        yield line("no rules file for ", joined(", ", without))
    elif not facts.rows(rules.INFO) and view.profile.answers("rules"):
        yield line("not checked, since nobody has chatted for 7 days")


def _cure_not_loaded(_: View, issue: OpenIssue) -> str:
    if issue.reason.endswith("UTF-8"):
        return "save it again, then `/new`"
    return "set `terminal.cwd`" if " is in " in issue.reason else "send `/new`"


WORDING = {
    rules.NOT_LOADED: Wording(
        "Rules are not loaded",
        "The agent works without your rules file, and does not say so.",
        "Send `/new`. If that fails, save the file as UTF-8 in `terminal.cwd`, then send `/restart` and `/new`.",
        _cure_not_loaded,
        recovery="Rules are no longer missing",
    ),
    rules.OUTDATED: Wording(
        "Rules are outdated",
        "A session keeps the rules that it began with, so the agent has not seen your change.",
        "Send `/new` in that chat, and then any message.",
        lambda view, issue: "send `/new`",
        recovery="Rules are no longer outdated",
    ),
    rules.TRUNCATED: Wording(
        "Rules are cut short",
        "The rules are over Hermes' cap, so the agent sees their start and end but not the middle.",
        "Ask the agent to shorten the file, or raise `context_file_max_chars`, then send `/new`.",
        lambda view, issue: "shorten it, then `/new`",
        recovery="Rules are no longer cut short",
    ),
    rules.BLOCKED: Wording(
        "Rules are blocked",
        "Hermes took a phrase in the file for a prompt injection, and loaded none of the file.",
        "Ask the agent what `Context file` in `logs/errors.log` matched. Reword that, then send `/new`.",
        lambda view, issue: "reword it, then `/new`",
        recovery="Rules are no longer blocked",
    ),
}

TOPIC = Topic("rules", "Rules", WORDING, _details)
