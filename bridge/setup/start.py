"""Installing the bridge's service, and seeing that it works."""

import os
import shlex
import time
from collections.abc import Sequence
from pathlib import Path

import click

from bridge.channels.freshness import last_run
from bridge.channels.registry import secret_variables
from bridge.channels.telegram.settings import TelegramSettings
from bridge.host.state import bridge_folder, is_bridge_running
from bridge.settings import Settings, load_settings
from bridge.setup.questions import Questions
from exporter.service.draft import replace_file, uninterrupted, update_secrets
from exporter.service.job import ServiceJob, build_job, start_of
from exporter.service.manager import Manager, wait_until
from exporter.settings.typed import Typed

_TO_START = 90


def start_service(questions: Questions, manager: Manager, config: Path | None, overruled: set[str]) -> bool:
    """`overruled` are the variables that would beat what was just answered."""
    settings = load_settings(config, os.environ, {})
    job = build_job(
        "bridge", {"config": Typed(str(config), "--config")} if config else {}, settings, secret_variables(settings)
    )
    file = manager.files(job.name)[0]
    runs_by_hand = is_bridge_running(settings) and not file.exists()
    may_write = _may_write(questions, manager, job, settings, overruled)
    with uninterrupted():
        update_secrets(job, overruled)
        if may_write:
            replace_file(file, manager.render(job), 0o644)
    manager.restart(job.name)
    started_at, folder = time.time(), bridge_folder(settings)
    if runs_by_hand:
        click.echo("! Another bridge is running. Stop it, and the service takes over within seconds.")
    else:
        wait_until(lambda: last_run(folder).ticked_at > started_at or manager.has_given_up(job.name), _TO_START)
        if last_run(folder).ticked_at <= started_at:
            click.echo(f"✗ The service {file} is not at work. This shows why: {manager.log_command(job.name)}")
            return False
        click.echo(f"✓ The service is running, from {file}.")
    if obstacle := manager.outlive_login():
        click.echo(f"! {obstacle}")
    return True


def tell_how_to_run(flags: Sequence[str], *, has_manager: bool) -> None:
    program = start_of("bridge")[0]
    if os.environ.get("HERMES_SUPERVISED"):
        click.echo("\nNow start the container: docker compose up -d")
        return
    why = "You chose no service" if has_manager else "No service manager answers for this user"
    click.echo(f"\n! {why}, so nothing watches the agent yet. Keep this running, as you do the gateway:")
    click.echo(f"    {shlex.join((*program, 'run', *flags))}")
    click.echo("Or add this line with `crontab -e`. It gives you the message and alerts, but no commands:")
    click.echo(f"    * * * * * {shlex.join((*program, 'once', *flags))}".replace("%", r"\%"))


def _may_write(
    questions: Questions, manager: Manager, job: ServiceJob, settings: Settings, overruled: set[str]
) -> bool:
    """A service file may hold flags and variables that are written down nowhere else."""
    file = manager.files(job.name)[0]
    if not file.exists():
        return True
    if file.read_bytes() == manager.render(job).encode():
        return False
    names = {word.partition("=")[0] for word in manager.words(file)}
    forces_other_bot = "--use-hermes-bot" in names and not settings.bridge.of(TelegramSettings).use_hermes_bot
    reason = f"{file} differs from the service file that would be written now. Replacing it drops its own flags."
    return questions.confirm(
        "replace-service", reason, "Replace it?", suggested=forces_other_bot or bool(names & overruled)
    )
