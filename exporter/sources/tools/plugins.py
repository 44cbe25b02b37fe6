"""Enabled plugins that this gateway did not load."""

import re
from collections.abc import Iterator
from pathlib import Path

from exporter.base.files import MAX_TEXT_BYTES, list_folder, stat_file
from exporter.model.issues import Issue
from exporter.model.metrics import gauge
from exporter.sdk.source import Context, Finding
from exporter.sources.tools.issues import PLUGIN_FAILED
from exporter.sources.tools.run import GatewayRun
from exporter.sources.tools.signs import PLUGIN, UNLISTED_PLUGIN

_MANIFESTS = ("plugin.yaml", "plugin.yml", "plugin.json")
_NAME = re.compile(rb"""^\W{0,3}name:[ \t]*["']?([\w./-]+)""", re.MULTILINE)  # it must work on broken YAML too

FAILED_PLUGINS = gauge("plugins_failed", "Enabled plugins that this gateway did not load.", detail=True)


def read_plugins(context: Context, run: GatewayRun) -> Iterator[Finding]:
    issues = {issue.key: issue for issue in _issues(context, run)}
    yield FAILED_PLUGINS(len(issues))
    yield from issues.values()


def _issues(context: Context, run: GatewayRun) -> Iterator[Issue]:
    enabled, disabled = _listed(context, "enabled"), _listed(context, "disabled") or set()
    for name in sorted((enabled or set()) - disabled):
        # One whose folder is gone is no fault: `hermes plugins remove` leaves its name in the list.
        folder = context.path / "plugins" / name
        if not any(stat_file(folder / file) for file in _MANIFESTS) and stat_file(folder / "__init__.py"):
            yield PLUGIN_FAILED(name, name=name, reason="no plugin.yaml")
    for name, trail in run.of(PLUGIN).items():
        installed_as = _names_of(context, name)
        names = installed_as or {name}
        # One that ships with Hermes, such as a platform or a search backend, is loaded without being listed.
        if (enabled is None or names & enabled or not installed_as) and not names & disabled:
            yield PLUGIN_FAILED(name, name=name, reason=trail.reason, since=trail.off_at)
    for name, trail in run.of(UNLISTED_PLUGIN).items():
        yield PLUGIN_FAILED(name, name=name, reason=trail.reason, since=trail.off_at)


def _listed(context: Context, key: str) -> set[str] | None:
    """`web/exa` also stands for the names that a bundled plugin of that key gives itself."""
    names = context.config.get(f"plugins.{key}")
    if not isinstance(names, list):
        return None
    return {form for name in map(str, names) for form in (name, name.rpartition("/")[2], name.replace("/", "-"))}


def _names_of(context: Context, name: str) -> set[str]:
    """The config may call a plugin by its folder and the log by its manifest, or the other way round.

    Empty for one that is not in the home.
    """
    folders = [folder for folder in list_folder(context.path / "plugins") if folder.is_dir()]
    folders += [inner for folder in folders if not stat_file(folder / "__init__.py") for inner in list_folder(folder)]
    pairs = ({folder.name, _own_name(context, folder)} for folder in folders if folder.is_dir())
    return set().union(*(pair for pair in pairs if name in pair))


def _own_name(context: Context, folder: Path) -> str:
    return context.files.parse(folder / "plugin.yaml", _parse_name, MAX_TEXT_BYTES) or folder.name


def _parse_name(manifest: bytes) -> str:
    found = _NAME.search(manifest)
    return found[1].decode() if found else ""
