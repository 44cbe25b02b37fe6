"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import UPDATE, warning
from exporter.sources.memory.patterns import TOOLS

MEMORY_OVER_LIMIT = warning(
    "memory_over_limit",
    "Memory is over its limit",
    rule="`MEMORY.md` or `USER.md` is over its limit. Nearly full is normal.",
    cost="The file still loads whole, but the agent can add nothing to it.",
    hint="Tell the agent: “Condense your memory”. Or raise the limit under `memory` in `config.yaml`.",
    recovery="Memory is no longer over its limit",
    subject="file",
    follows=("memory",),
)
MEMORY_NOT_UTF8 = warning(
    "memory_not_utf8",
    "Memory file is not UTF-8",
    rule="`MEMORY.md` or `USER.md` is not UTF-8.",
    cost="Hermes cannot read the file, so the agent goes without it.",
    hint="Tell the agent: “Convert memories/{id} to UTF-8”.",
    recovery="Memory file is no longer unreadable",
    subject="file",
)
MEMORY_BAD_LIMIT = warning(
    "memory_bad_limit",
    "Memory limit is not a positive number",
    rule="The limit of `MEMORY.md` or `USER.md` is not a positive number.",
    cost="Every write to that memory file fails.",
    hint="Tell the agent: “Set memory_char_limit and user_char_limit in config.yaml to positive numbers”.",
    recovery="Memory limit is no longer invalid",
    subject="file",
    follows=("memory",),
)
MEMORY_WRITES_STUCK = warning(
    "memory_writes_stuck",
    "Writes await your approval",
    rule="A write has waited for approval longer than `memory.stuck_after`.",
    cost="The agent has learnt something that it may not keep until you approve it.",
    hint="Send `/memory pending` or `/skills pending` to the agent, and approve or reject them.",
    recovery="No old write awaits your approval",
    subject="queue",
    by_age=True,
)
MEMORY_PROVIDER_UNAVAILABLE = warning(
    "memory_provider_unavailable",
    "Memory provider is unavailable",
    rule="Since this gateway started, it logged that the configured provider cannot be used, or chatted without it.",
    cost="The agent runs without its external memory, and says nothing of it in chat.",
    hint="Send `/restart`. If it stays, `hermes memory status` says what the provider needs.",
    recovery="Memory provider is no longer reported unavailable",
    subject="provider",
    follows=(UPDATE, "memory"),
    remedies=("restart",),
)
MEMORY_PROVIDER_ERRORS = warning(
    "memory_provider_errors",
    "Memory provider has errors",
    rule="The configured provider logged errors within 24 hours.",
    cost="Some turns were not saved to the external memory, or could not draw on it.",
    hint="Send `/restart`. If it goes on, check the service and key of {name}; `hermes-bridge why` shows its errors.",
    recovery="Memory provider has no recent errors",
    explains=lambda cause, issue: cause.subject in (prefix := issue.subject.partition("_")[0], TOOLS.get(prefix)),
    subject="provider",
)
