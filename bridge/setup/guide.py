"""From an installed package to a running service and a test alert. Nothing is written until all is answered."""

import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import click

from bridge.channels.freshness import is_watched
from bridge.channels.telegram.account import TOKEN_VARIABLE
from bridge.host.state import is_embedded
from bridge.settings import Settings, load_settings
from bridge.setup.bot import choose_bot
from bridge.setup.offers import Offers
from bridge.setup.questions import Questions
from bridge.setup.start import start_service, tell_how_to_run
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.console.settings import default_file
from exporter.hermes.home import Home, find_home
from exporter.service.draft import Draft
from exporter.service.job import run_own
from exporter.service.manager import machines_manager
from exporter.settings import values
from exporter.settings.typed import variable_names

_BOT_KEYS = {"bridge.telegram.token_file", "bridge.telegram.use_hermes_bot"}


def set_up(questions: Questions, config: Path | None, token_file: Path | None) -> bool:
    """True if every step worked."""
    settings = _settings_so_far(config)
    draft, manager = Draft(config or default_file(), Settings), machines_manager()
    has_manager = manager.is_running()
    home = _choose_home(questions, draft, settings) if is_embedded(settings) or questions.given["home"] else None
    if home:
        settings = replace(settings, exporter=replace(settings.exporter, home=home.given.path))
    is_first_run = not any(map(draft.get, _BOT_KEYS))
    offers = Offers(questions, draft, settings, is_first_run)

    has_commands = choose_bot(questions, draft, settings, token_file) and offers.commands()
    for flag in ("commands", "restart-action"):
        if questions.given[flag] and not has_commands:
            raise SetupError(f"--{flag} needs a bot of its own with commands on; add --own-bot --commands")
    if home and has_commands:
        offers.restart_action(manager, home)
    wants_plugin = home is not None and offers.plugin(home)
    offers.daily_report()
    topic = offers.ntfy()
    if home:
        offers.budget()
    reason = "A service keeps the bridge running, and starts it with the machine."
    has_service = has_manager and manager.files("hermes-bridge")[0].exists()
    runs_by_hand = not has_service and is_watched(settings, Clock().now())
    # A script's second run changes only what it names. A person's may follow a first that was cut short.
    suggested = is_first_run or has_service or not (runs_by_hand or questions.take_suggested)
    wants_service = has_manager and questions.confirm("service", reason, "Start the service?", suggested=suggested)

    click.echo(f"\n✓ Saved the settings in {draft.path}." if draft.write() else "\n✓ The settings stay as they were.")
    # From here on the file speaks, as it will for the service.
    overruled = {name for key in draft.answered for name in variable_names(key)}
    if _BOT_KEYS.intersection(draft.answered):
        overruled.add(TOKEN_VARIABLE)
    for name in (TOKEN_VARIABLE, *overruled):
        os.environ.pop(name, None)
    flags = ("--config", str(draft.path)) if config else ()
    if topic:
        click.echo(f"In the ntfy app, subscribe to this topic, and keep it secret: {topic}")
    worked = [run_own("exporter", "plugin", "install", *flags)] if wants_plugin else []
    if wants_service:
        worked.append(start_service(questions, manager, draft.path if config else None, overruled))
    if questions.given["test-alert"] is not False:
        worked.append(run_own("bridge", "test-alert", *flags))
    if not (wants_service or has_service) and (questions.given["service"] or not runs_by_hand):
        tell_how_to_run(flags, has_manager=has_manager)
        worked.append(not questions.given["service"])
    return all(worked)


def _settings_so_far(config: Path | None) -> Settings:
    """Other commands refuse a named file that does not exist, but this one makes it."""
    if config is None or config.exists():
        return load_settings(config, os.environ, {})
    with tempfile.NamedTemporaryFile() as empty:
        return load_settings(Path(empty.name), os.environ, {})


def _choose_home(questions: Questions, draft: Draft, settings: Settings) -> Home:
    def take(typed: str | None) -> Home:
        home = find_home(values.path(typed) if typed else settings.exporter.home, os.environ)
        if problem := home.given.problem():
            raise SetupError(f"{home.given.path} is no Hermes home ({problem}); name the right one by --home DIR")
        return home

    home, reason = None, ""
    try:
        home = None if questions.given["home"] else take(None)
    except SetupError as error:
        if questions.take_suggested or not sys.stdin.isatty():
            raise
        reason = f"Hermes was not found: {str(error).partition(';')[0]}."
    if home is None:
        home = questions.ask("home", reason, "The folder with Hermes' config.yaml", take, None)
        draft.set("exporter.home", str(home.given.path))
    click.echo(f"✓ Hermes is in {home.given.path}.")
    return home
