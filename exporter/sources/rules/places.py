"""Where the engine looked for rules, and where an operator may have put them instead."""

import os
from pathlib import Path, PurePath

from exporter.probes.gateway.liveness import known_gateway
from exporter.sdk.source import Context
from exporter.sources.rules.files import has_text
from exporter.sources.rules.prompts import Prompt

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
