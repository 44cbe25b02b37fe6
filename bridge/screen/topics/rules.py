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
        verdict = joined(" ", (name(row.label("file")), name(state.replace("_", " "))))
        yield joined(
            " · ",
            (
                line(name(platform), ": ", verdict),
                f"{length:,.0f} chars" if length else None,
                f"session of {view.at(started)}" if started else None,
            ),
        )
    if without:
        yield line("none on ", joined(", ", without))
    elif not facts.rows(rules.INFO) and view.profile.answers("rules"):
        yield line("no chat in 7 days to judge")


def _cure_not_loaded(_: View, issue: OpenIssue) -> str:
    if issue.reason.endswith("UTF-8"):
        return "save it again, then `/new`"
    return "set `terminal.cwd`" if " is in " in issue.reason else "send `/new`"


WORDING = {
    rules.NOT_LOADED: Wording(
        "Rules are not loaded",
        "The agent works without your rules file, and does not say so.",
        "Keep the file as UTF-8 in the directory that `terminal.cwd` names (restart after a change), then send `/new`.",
        _cure_not_loaded,
    ),
    rules.OUTDATED: Wording(
        "Rules are outdated",
        "A session keeps the rules that it began with, so the agent has not seen your change.",
        "Send `/new` in that chat, and then any message.",
        lambda view, issue: "send `/new`",
    ),
    rules.TRUNCATED: Wording(
        "Rules are cut short",
        "The rules are over Hermes' cap, so the agent sees their start and end but not the middle.",
        "Shorten the file or raise `context_file_max_chars` in `config.yaml`, then send `/new`.",
        lambda view, issue: "shorten it, then `/new`",
    ),
    rules.BLOCKED: Wording(
        "Rules are blocked",
        "Hermes took a phrase in the file for a prompt injection, and loaded none of the file.",
        "Look for `Context file` in `logs/errors.log`, reword what it matched, then send `/new`.",
        lambda view, issue: "reword it, then `/new`",
    ),
}

TOPIC = Topic("rules", "Rules", WORDING, _details)
