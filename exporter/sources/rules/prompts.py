"""The system prompt that Hermes saved for each platform's newest session."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from exporter.base.errors import Unknown
from exporter.hermes.fields import to_time
from exporter.hermes.sqlite import Database

_NOT_CHATS = frozenset(
    {"cron", "cli", "tui", "desktop", "acp", "subagent", "tool", "kanban", "curator", "batch", "oneshot", "unknown"}
)
_MOST_SOURCES = 64
_SESSIONS_AT_ONCE, _MOST_SESSIONS = 10, 200

_BLOCK = "# Project Context\n\nThe following project context files have been loaded and should be followed:\n\n"
_CLOSING_BLOCK = "\n# Hermes runtime environment\n"
_PLACE = re.compile(r"^User home directory: (.+)\nCurrent working directory: (.+)$", re.MULTILINE)
_HERMES_HOME = re.compile(
    r"Other profiles \(if any\) live under (.+?)/profiles/|default profile's data lives at (.+?)/sk"
)


@dataclass(frozen=True)
class Prompt:
    platform: str
    started_at: float
    directory: str | None
    """Where the engine looked for rules; `None` when its tools run in a sandbox."""
    hermes_homes: tuple[str, ...]
    """What the engine may have called its root home."""
    reads_parents: bool
    """Known to be from an engine that loads `AGENTS.md` from the git root down."""
    rules: str | None = field(repr=False)
    """From the first rules file to the end of the prompt, since nothing marks where the rules end."""


def newest_prompts(database: Database, platforms: frozenset[str] | None) -> tuple[Prompt, ...]:
    """With no `platforms`, those of every chat source."""
    columns = database.columns("sessions")
    text = "system_prompt"
    if "system_prompt_hash" in columns:
        text = "coalesce((SELECT prompt FROM system_prompts WHERE hash = system_prompt_hash), system_prompt)"
    # A subagent is given no rules, and may be filed under its parent's platform.
    own = "instr(coalesce(model_config, ''), '\"_delegate_from\"') = 0" if "model_config" in columns else "1"
    prompts = []
    for platform in _chat_sources(database) if platforms is None else sorted(platforms):
        query = f"SELECT started_at, {text} FROM sessions WHERE rowid = ? AND {own}"
        rows = (row for session in _newest_first(database, platform) for row in database.rows(query, session) if row[1])
        if row := next(rows, None):
            prompts.append(_parse(platform, *row))
    return tuple(prompts)


def _newest_first(database: Database, platform: str) -> Iterator[tuple[int]]:
    """A few at a time: on 0.19 a row's `started_at` lies behind its whole prompt."""
    for offset in range(0, _MOST_SESSIONS, _SESSIONS_AT_ONCE):
        rows = database.rows(
            "SELECT n FROM (SELECT rowid AS n, started_at FROM sessions WHERE source = ?"
            " ORDER BY rowid DESC LIMIT ? OFFSET ?) ORDER BY started_at DESC, n DESC",
            (platform, _SESSIONS_AT_ONCE, offset),
        )
        yield from rows
        if len(rows) < _SESSIONS_AT_ONCE:
            return


def _chat_sources(database: Database) -> Iterator[str]:
    source = ""
    for _ in range(_MOST_SOURCES):
        source = database.rows("SELECT min(source) FROM sessions WHERE source > ?", (source,))[0][0]
        if not isinstance(source, str):
            return
        if source not in _NOT_CHATS:
            yield source


def _parse(platform: str, started: object, text: object) -> Prompt:
    started_at = to_time(started)
    if started_at is None or not isinstance(text, str):
        raise Unknown("state.db has a bad session")
    _, has_block, rules = text.partition(_BLOCK)
    # Rules and memory can quote these lines. The engine's own come before both on 0.19, and after both on 0.22.
    closing = text.rfind(_CLOSING_BLOCK)
    place = _PLACE.search(text, max(closing, 0)) or _PLACE.search(text)
    told = _HERMES_HOME.search(text)
    homes = (told and (told[1] or told[2]), place and f"{place[1].rstrip('/')}/.hermes")
    return Prompt(
        platform,
        started_at,
        place[2] if place else None,
        tuple(home for home in homes if home),
        reads_parents=closing >= 0,
        rules=rules if has_block and rules.startswith("## ") else None,
    )
