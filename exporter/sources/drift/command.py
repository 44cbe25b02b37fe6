"""`hermes-exporter baseline`."""

from collections.abc import Mapping
from pathlib import Path

import click
from filelock import FileLock

from exporter.base.clock import Clock
from exporter.base.errors import SetupError, Unknown
from exporter.base.files import stat_file
from exporter.base.store import Problem, Stored
from exporter.collect.local import exporter_folder, watched_home
from exporter.console.commandline import common_flags, start_with
from exporter.hermes.config import read_config
from exporter.hermes.files import Files
from exporter.hermes.home import Home
from exporter.settings.schema import CommonSettings
from exporter.sources.drift.baseline import (
    BASELINE_FORMAT,
    Baseline,
    DriftSettings,
    Tree,
    baseline_path,
    compare,
    take_baseline,
)

_NAMED_KEYS = 10


@click.command("baseline")
@common_flags
def command() -> None:
    """Accept today's Hermes config as the drift baseline.

    Only salted hashes are kept, in the exporter's state folder. A running exporter sees them at its next scrape.
    """
    settings = start_with(CommonSettings, "error")
    home = watched_home(settings)
    configs = _read_configs(home, settings.exporter.profiles)
    baselines = {name: take_baseline(config, Clock().now()) for name, config in configs.items()}
    before = _store(baseline_path(exporter_folder(home, settings)), baselines)
    drift = settings.exporter.of(DriftSettings)
    for name, config in configs.items():
        changed = compare(before[name], config, drift.ignore).changed if name in before else ()
        listed = ", ".join(changed[:_NAMED_KEYS]) + (", …" if len(changed) > _NAMED_KEYS else "")
        total = compare(baselines[name], config, drift.ignore).total
        accepted = f"{name}: accepted {total} key{'' if total == 1 else 's'}"
        click.echo(accepted + (f"; {len(changed)} had changed: {listed}" if changed else ""))
    if drift.command or drift.report_file:
        click.echo("`drift.command` or `drift.report_file` is set, and is used in place of the baseline.", err=True)


def _read_configs(home: Home, names: tuple[str, ...] | None) -> dict[str, Tree]:
    configs, where = {}, home.root.path
    try:
        for profile in map(home.profile, names) if names else home.profiles():
            where = profile.path
            if stat_file(where / "config.yaml"):
                configs[profile.name] = read_config(Files(), where).tree
    except Unknown as error:
        raise SetupError(f"{where}: {error}; mend it and run this again. The baseline is unchanged") from None
    if not configs:
        raise SetupError(f"{where} has no config.yaml; name the folder that has one by --home DIR")
    return configs


def _store(path: Path, baselines: Mapping[str, Baseline]) -> Mapping[str, Baseline]:
    """Returns the baselines that were there."""
    advice = "run this as the exporter's user, or set exporter.state_dir"
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock"), timeout=30, mode=0o600):
            stored = Stored(path, BASELINE_FORMAT, writable=True)
            if stored.problem is Problem.NEWER:
                raise SetupError(f"{path} is from a newer release; upgrade hermes-exporter, or remove the file")
            if stored.problem is Problem.DAMAGED:
                click.echo(f"{path} was damaged, and is set aside as .damaged", err=True)
            before = dict(stored.value.by_profile)
            stored.value.by_profile.update(baselines)
            if not stored.save():
                raise SetupError(f"cannot write {path}; check the free space, and {advice}")
    except OSError as error:
        raise SetupError(f"cannot write {path} ({error.strerror or 'it is locked'}); {advice}") from None
    return before
