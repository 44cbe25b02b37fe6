"""Whether the operator's rules files reached the prompt of each platform's newest session."""

import math
import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

import msgspec

from exporter.base.errors import Unknown, Unsupported
from exporter.base.store import Format
from exporter.hermes.inbound import WEEK
from exporter.model.metrics import gauge
from exporter.model.verdicts import SourceState
from exporter.probes import state_db
from exporter.probes.gateway.liveness import known_gateway
from exporter.probes.gateway.platforms import chat_platforms
from exporter.sdk.source import Context, Finding, PartlyRead, Section, Source, Unchecked, unknown_part
from exporter.sources.rules.compare import Comparison, RulesState, compare
from exporter.sources.rules.files import PromptSection, find_rules, has_text
from exporter.sources.rules.issues import RULES_BLOCKED, RULES_NOT_LOADED, RULES_OUTDATED, RULES_TRUNCATED
from exporter.sources.rules.prompts import Prompt, newest_prompts

_UNSEEN = "its directory cannot be seen from here"

INFO = gauge(
    "rules_info",
    "The rules in the platform's newest session: loaded, none, not_loaded, outdated, truncated or blocked.",
    *("platform", "state", "file"),
)
LENGTH = gauge("rules_characters", "Length of the rules that are on disk now.", "platform")
SESSION_START = gauge("rules_session_start_timestamp_seconds", "When the judged session began.", "platform")


_KINDS = {
    RulesState.NOT_LOADED: RULES_NOT_LOADED,
    RulesState.OUTDATED: RULES_OUTDATED,
    RulesState.TRUNCATED: RULES_TRUNCATED,
    RulesState.BLOCKED: RULES_BLOCKED,
}
_MISPLACED = ("AGENTS.md", "HERMES.md", ".hermes.md")


def visible_directory(context: Context, prompt: Prompt) -> Path | None:
    """The session's directory. One inside the Hermes home is also found where the home is mounted elsewhere."""
    told = PurePath(prompt.directory or "")
    inside = [told.relative_to(home) for home in prompt.hermes_homes if told.is_relative_to(home)]
    moved = [context.home.root.path / relative for relative in inside if ".." not in relative.parts]
    here = [Path(told)] if told.is_absolute() else []
    return next(filter(_can_enter, moved + here if runs_elsewhere(context) else here + moved), None)


def runs_elsewhere(context: Context) -> bool:
    """In another container, a path that we also have may be another directory."""
    gateway = known_gateway(context)
    return gateway is not None and not gateway.shares_pids


def is_source_tree(directory: Path) -> bool:
    """Hermes' own `AGENTS.md` is for its developers."""
    return (directory / "hermes_cli").is_dir()


def misplaced_file(context: Context) -> tuple[str, str] | None:
    """The name and place of a rules file where the engine does not look."""
    gateway = known_gateway(context)
    process = gateway.process if gateway and gateway.shares_pids else None
    places = {
        "the Hermes home": context.path,
        "the gateway's directory": context.processes.directory(process.pid) if process else None,
    }
    # The root's gateway runs in the root's home, whose rules were not meant for a profile that it serves.
    if not context.profile.is_root and places["the gateway's directory"] == context.home.root.path:
        del places["the gateway's directory"]
    for place, folder in places.items():
        if folder and _can_enter(folder) and not is_source_tree(folder):
            for name in _MISPLACED:
                if has_text(folder / name):
                    return name, place
    return None


def _can_enter(directory: Path) -> bool:
    return os.path.isdir(directory) and os.access(directory, os.X_OK)  # noqa: PTH112 - never raises


class _LoadedRules(msgspec.Struct):
    checksums: dict[str, int] = {}
    """By platform, of the session and the rules that it was last seen to have."""


LOADED_FORMAT = Format("rules-loaded", 1, _LoadedRules)


class _Verdict(NamedTuple):
    state: RulesState
    file: str = ""
    length: int | None = None
    why: str = ""
    changed_at: float = 0


def read(context: Context) -> Iterator[Finding]:
    prompts = state_db.query(context, newest_prompts, chat_platforms(context))
    if prompts is None:
        raise Unsupported("no state.db")
    for prompt in prompts:
        if not _is_in_use(context, prompt):
            continue
        platform = prompt.platform
        try:
            verdict = _judge(context, prompt)
        except Unsupported as error:
            yield PartlyRead(SourceState.UNSUPPORTED, str(error))
            if prompt.directory is not None:  # that it can no longer be seen mends nothing
                yield Unchecked(platform)
            continue
        except Unknown as error:
            yield from unknown_part(str(error), platform)
            continue
        yield INFO(1, platform=platform, state=verdict.state, file=verdict.file)
        yield LENGTH(verdict.length, platform=platform)
        yield SESSION_START(prompt.started_at, platform=platform)
        if kind := _KINDS.get(verdict.state):
            since = max(verdict.changed_at, prompt.started_at) if verdict.changed_at else None
            yield kind(platform, name=platform, reason=f"{verdict.file} {verdict.why}".strip(), since=since)


def _is_in_use(context: Context, prompt: Prompt) -> bool:
    if context.now - prompt.started_at <= WEEK:
        return True
    times = state_db.inbound_times(context, prompt.platform)
    return bool(times) and context.now - times[-1] <= WEEK


def _judge(context: Context, prompt: Prompt) -> _Verdict:
    if prompt.directory is None:
        raise Unsupported("the agent works in a sandbox")
    directory = visible_directory(context, prompt)
    if directory is None:
        raise Unsupported(_UNSEEN)
    verdict = _judge_directory(context, prompt, directory, reads_parents=prompt.reads_parents)
    if verdict.state is RulesState.OUTDATED and not prompt.reads_parents:
        # Releases between 0.19 and 0.22 may search like the later one and lay the prompt out like the earlier.
        other = _judge_directory(context, prompt, directory, reads_parents=True)
        verdict = verdict if other.state is RulesState.OUTDATED else other
    if verdict.why == "removed" and runs_elsewhere(context) and not directory.is_relative_to(context.home.root.path):
        raise Unsupported(_UNSEEN)
    if verdict.state is RulesState.NONE and (misplaced := misplaced_file(context)):
        verdict = _Verdict(RulesState.NOT_LOADED, misplaced[0], why=f"is in {misplaced[1]}")
    skipped = f"gateway.platforms.{prompt.platform}.skip_context_files"
    if verdict.state is RulesState.NOT_LOADED and prompt.reads_parents and context.config.flag(skipped, False):
        return _Verdict(RulesState.NONE)
    return verdict


def _judge_directory(context: Context, prompt: Prompt, directory: Path, *, reads_parents: bool) -> _Verdict:
    rules = find_rules(context.files, directory, reads_parents=reads_parents)
    if rules.undecodable:
        section = rules.undecodable[0]
        return _Verdict(RulesState.NOT_LOADED, section.file, None, "is not UTF-8", section.changed_at)
    if not rules.sections:
        return _Verdict(RulesState.NONE) if prompt.rules is None else _Verdict(RulesState.OUTDATED, why="removed")
    length = sum(len(section.text) for section in rules.sections)
    if prompt.rules is not None:
        state, section = _compare(context, prompt, rules.sections)
        return _Verdict(state, section.file, length, changed_at=section.changed_at)
    if is_source_tree(directory):
        return _Verdict(RulesState.NONE)
    section = rules.sections[-1]
    return _Verdict(RulesState.NOT_LOADED, section.file, length, changed_at=section.changed_at)


def _compare(context: Context, prompt: Prompt, sections: Sequence[PromptSection]) -> Comparison:
    """Where other text follows the rules, only the files' age tells, and a save that changes nothing must not count."""
    stored = context.stored(LOADED_FORMAT)
    text = ascii((prompt.started_at, prompt.rules, [(each.label, each.text) for each in sections]))
    checksum = zlib.crc32(text.encode())
    is_as_loaded = stored.value.checksums.get(prompt.platform) == checksum
    comparison = compare(sections, prompt.rules or "", math.inf if is_as_loaded else prompt.started_at)
    if comparison.state is not RulesState.OUTDATED:
        stored.value.checksums[prompt.platform] = checksum
        stored.save()
    return comparison


SOURCE = Source("rules", read, title="Rules", rank=90, section=Section.WORK, stores=("state.db",))
