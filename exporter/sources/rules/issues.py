"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import warning

RULES_NOT_LOADED = warning(
    "rules_not_loaded",
    "Rules are not loaded",
    rule="A rules file is not in the prompt: it came later, is not UTF-8, or lies where Hermes does not look.",
    cost="The agent works without your rules file, and does not say so.",
    hint="Send `/new`. If that fails, save the file as UTF-8 in `terminal.cwd`, then send `/restart` and `/new`.",
    recovery="Rules are no longer missing",
    subject="platform",
    follows=("terminal",),
)
RULES_OUTDATED = warning(
    "rules_outdated",
    "Rules are outdated",
    rule="The prompt holds other rules than the files do now.",
    cost="A session keeps the rules that it began with, so the agent has not seen your change.",
    hint="Send `/new` in that chat, and then any message.",
    recovery="Rules are no longer outdated",
    subject="platform",
)
RULES_TRUNCATED = warning(
    "rules_truncated",
    "Rules are cut short",
    rule="Hermes cut the middle out of the rules.",
    cost="The rules are over Hermes' cap, so the agent sees their start and end but not the middle.",
    hint="Tell the agent: “Shorten your rules file”. Or raise `context_file_max_chars`. Then send `/new`.",
    recovery="Rules are no longer cut short",
    subject="platform",
)
RULES_BLOCKED = warning(
    "rules_blocked",
    "Rules are blocked",
    rule="Hermes' injection scan refused a rules file.",
    cost="Hermes took a phrase in the file for a prompt injection, and loaded none of the file.",
    hint="Tell the agent: “Reword what the Context file warning in logs/errors.log names”. Then send `/new`.",
    recovery="Rules are no longer blocked",
    subject="platform",
)
