"""Whether the agent sees its rules."""

from collections.abc import Iterator

from exporter.screen.document import Line, joined, line, name
from exporter.screen.snapshot import OpenIssue
from exporter.screen.topic import Topic, View
from exporter.sources import rules
from exporter.sources.rules.issues import RULES_BLOCKED, RULES_NOT_LOADED, RULES_OUTDATED, RULES_TRUNCATED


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


TOPIC = Topic(
    details=_details,
    figures={
        RULES_NOT_LOADED: _cure_not_loaded,
        RULES_OUTDATED: lambda view, issue: "send `/new`",
        RULES_TRUNCATED: lambda view, issue: "shorten it, then `/new`",
        RULES_BLOCKED: lambda view, issue: "reword it, then `/new`",
    },
)
