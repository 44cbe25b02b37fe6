"""`hermes-exporter plugin`."""

import contextlib
import json
import os
import secrets
import shlex
import shutil
import subprocess
from importlib import resources
from pathlib import Path

import click

from exporter import __version__
from exporter.base.command import short_environment
from exporter.base.errors import SetupError, Unknown
from exporter.base.store import write_atomically
from exporter.console.commandline import common_flags, start_with
from exporter.hermes.home import Home, Profile, find_home
from exporter.plugin import record
from exporter.probes.plugin.files import is_enabled, plugin_folder
from exporter.service.docker import DOCKER_VARIABLES, Container, container_of
from exporter.settings.schema import CommonSettings

_MANIFEST = "plugin.yaml"
_TO_REACH_THE_NETWORK = ("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy", "SSL_CERT_FILE")
_HERMES_DEADLINE = 120


@click.group("plugin")
def command() -> None:
    """Install or remove the plugin that reports the live status."""


@command.command()
@common_flags
@click.option("--turn-cards", is_flag=True, help="Record each turn's Discord thread id, for turn cards.")
@click.option("--excerpts", is_flag=True, help="Also record the first 200 characters of those turns' messages.")
def install(turn_cards: bool, excerpts: bool) -> None:
    """Copy the plugin into the home and enable it. Run it again to upgrade, or to change the flags."""
    if excerpts and not turn_cards:
        raise click.UsageError("--excerpts are only for turn cards; add --turn-cards.")
    settings = start_with(CommonSettings)
    home = find_home(settings.exporter.home, os.environ)
    folder = plugin_folder(home.given.path)
    try:
        _copy(folder, record.Options(turn_cards, excerpts, str(settings.bridge.listen)))
    except OSError as error:
        raise SetupError(f"cannot write {folder} ({error.strerror}); run this as the user that runs Hermes") from None
    click.echo(f"Installed the plugin in {folder}.")
    enable = ("enable", record.NAME, "--no-allow-tool-override")
    container = container_of(home.root.path)
    if not is_enabled(home.given):
        _ask_hermes(home, enable, container)
    if not is_enabled(home.given):
        variable = "" if container else f"HERMES_HOME={shlex.quote(str(home.given.path))} "
        click.echo(f"It is not enabled yet. Run: {variable}{shlex.join(_command(home, enable, container))}")
        click.echo(f"Or list `{record.NAME}` under `plugins.enabled` in {home.given.path / 'config.yaml'}.")
    restart = f"docker restart {container.name}" if container else "hermes gateway restart"
    click.echo(f"Restart the gateway to load it: {restart}")
    for profile in _profiles_without_it(home):
        command = shlex.join(("hermes-exporter", "plugin", "install", "--home", str(profile.path)))
        click.echo(f"Each profile loads its own plugins. For `{profile.name}`, run: {command}")


@command.command()
@common_flags
def remove() -> None:
    """Disable the plugin and delete it, with its status files and totals."""
    home = find_home(start_with(CommonSettings).exporter.home, os.environ)
    folder = plugin_folder(home.given.path)
    if not os.path.lexists(folder):
        click.echo(f"The plugin is not installed in {home.given.path}.")
        return
    if is_enabled(home.given):  # first: Hermes disables only what it can find
        _ask_hermes(home, ("disable", record.NAME), container_of(home.root.path))
    try:
        _delete(folder)
    except OSError as error:
        raise SetupError(f"cannot delete {folder} ({error.strerror}); run this as the user that runs Hermes") from None
    click.echo("Removed the plugin. A running gateway writes nothing more, and unloads it at its next restart.")
    if is_enabled(home.given):
        click.echo(f"You can take `{record.NAME}` out of `plugins.enabled` in {home.given.path / 'config.yaml'}.")


def _profiles_without_it(home: Home) -> list[Profile]:
    try:
        return [profile for profile in home.profiles() if not os.path.lexists(plugin_folder(profile.path))]
    except Unknown:
        return []


def _copy(folder: Path, options: record.Options) -> None:
    source = resources.files("exporter.plugin")
    files = {entry.name: entry.read_bytes() for entry in source.iterdir() if entry.name.endswith(".py")}
    files[record.OPTIONS_FILE] = json.dumps({"version": record.VERSION, **vars(options)}).encode()
    files[record.TOKEN_FILE] = secrets.token_hex(24).encode()
    # Last, since it is what makes the folder a plugin.
    files[_MANIFEST] = source.joinpath(_MANIFEST).read_bytes() + f'version: "{__version__}"\n'.encode()
    made = [path for path in (folder.parent, folder) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_atomically(folder / name, content, 0o600 if name == record.TOKEN_FILE else 0o644)
    for left_over in {path.name for path in folder.glob("*.py")} - files.keys():
        (folder / left_over).unlink()
    if not _is_ours(profile := folder.parent.parent) and os.geteuid() == 0:
        owner = profile.stat()  # under sudo: the gateway must still be able to write its status here
        for path in (*made, *(folder / name for name in files)):
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def _delete(folder: Path) -> None:
    if folder.is_symlink():
        folder.unlink()
    else:
        shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # a running plugin wrote meanwhile, or there is an error to tell of
        shutil.rmtree(folder)
    with contextlib.suppress(OSError):
        folder.parent.rmdir()


def _is_ours(path: Path) -> bool:
    return not hasattr(os, "geteuid") or path.stat().st_uid == os.geteuid()


def _command(home: Home, words: tuple[str, ...], container: Container | None) -> list[str]:
    # `hermes profile use` would otherwise send the command to another profile.
    is_named = (home.root.path / "active_profile").exists() if home.given.is_root else bool(container)
    arguments = (*(("--profile", home.given.name) if is_named else ()), "plugins", *words)
    return container.hermes(*arguments) if container else ["hermes", *arguments]


def _ask_hermes(home: Home, words: tuple[str, ...], container: Container | None) -> None:
    """Only Hermes edits its config. As another user it would leave files that the gateway cannot open."""
    if container or _is_ours(home.given.path):
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(
                _command(home, words, container),
                env=short_environment(os.environ, (*_TO_REACH_THE_NETWORK, *DOCKER_VARIABLES))
                | {"HERMES_HOME": str(home.given.path)},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_HERMES_DEADLINE,
            )
