"""From an installed package to a running service and a test alert. The settings are written once all is answered."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path

import click

from bridge.channels.apprise import ChannelSettings
from bridge.channels.freshness import is_watched
from bridge.channels.telegram.account import TOKEN_VARIABLE, find_account
from bridge.channels.telegram.record import TelegramRecord
from bridge.host.state import is_embedded
from bridge.settings import Settings, load_settings
from bridge.setup.bot import allow_owner, choose_bot, prove_commands
from bridge.setup.channels import WEBHOOK_KEY, ask_for_url, choose_channel, offer_ntfy
from bridge.setup.offers import Offers
from bridge.setup.questions import Questions
from bridge.setup.start import start_service, tell_how_to_run
from bridge.setup.uninstall import end_in_telegram, telegram_record
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.console.settings import default_file
from exporter.hermes.home import Home, find_home, usual_home
from exporter.service.docker import container_of, hermes_containers
from exporter.service.draft import Draft, uninterrupted
from exporter.service.job import run_own
from exporter.service.manager import machines_manager
from exporter.settings import values
from exporter.settings.typed import variable_names

_BOT_KEYS = {"bridge.telegram.token_file", "bridge.telegram.use_hermes_bot"}


class _Closed(SetupError):
    """The home is the right one, so no other is looked for."""


def set_up(questions: Questions, config: Path | None, token_file: Path | None) -> bool:
    """True if every step worked."""
    settings = _settings_so_far(config)
    draft, manager = Draft(config or default_file(), Settings), machines_manager()
    has_manager = manager.is_running()
    home = _choose_home(questions, draft, settings) if is_embedded(settings) or questions.given["home"] else None
    if home:
        settings = replace(settings, exporter=replace(settings.exporter, home=home.given.path))
    is_first_run = not any(map(draft.get, (*_BOT_KEYS, WEBHOOK_KEY))) and _has_only_fallbacks(settings)
    offers = Offers(questions, draft, settings, is_first_run)

    channel = choose_channel(questions, settings)
    has_commands = _connect(channel, offers, token_file)
    if home:
        offers.restart(None if manager.gateway_restart(home.given.path) else container_of(home.root.path))
    wants_plugin = home is not None and offers.plugin(home)
    offers.daily_report()
    topic = offer_ntfy(questions, draft, settings, is_main=channel == "ntfy")
    if home:
        offers.budget()
    reason = "A service keeps the bridge running, and starts it with the machine."
    has_service = has_manager and manager.files("hermes-bridge")[0].exists()
    runs_by_hand = not has_service and is_watched(settings, Clock().now())
    # A script's second run changes only what it names. A person's may follow a first that was cut short.
    suggested = is_first_run or has_service or not (runs_by_hand or questions.take_suggested)
    wants_service = has_manager and questions.confirm("service", reason, "Start the service?", suggested=suggested)

    pinned = telegram_record(settings)
    with uninterrupted():
        is_changed = draft.write()
        questions.note_written()
    click.echo(f"\n✓ Saved the settings in {draft.path}." if is_changed else "\n✓ The settings stay as they were.")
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
    _end_if_left_behind(pinned, settings, load_settings(config, os.environ, {}))
    if questions.given["test-alert"] is not False:
        worked.append(run_own("bridge", "test-alert", *flags))
    if has_commands and wants_service and questions.has_person and all(worked):
        worked.append(prove_commands(load_settings(config, os.environ, {})))
    if not (wants_service or has_service) and (questions.given["service"] or not runs_by_hand):
        tell_how_to_run(flags, has_manager=has_manager)
        worked.append(not questions.given["service"])
    return all(worked)


def _connect(channel: str, offers: Offers, token_file: Path | None) -> bool:
    """True if commands are on. An ntfy topic is made later, with the dead-man."""
    questions, draft, settings = offers.questions, offers.draft, offers.settings
    bot = choose_bot(questions, draft, settings, token_file) if channel == "telegram" else None
    if channel in ("discord", "apprise") or questions.given["channel-url"]:
        ask_for_url(questions, draft, settings, "discord" if channel == "discord" else "apprise")
    has_commands = bot is not None and offers.commands(lambda: allow_owner(questions, draft, settings, bot))
    if questions.given["commands"] and not has_commands:
        raise SetupError("--commands needs a bot of its own; add --own-bot")
    return has_commands


def _end_if_left_behind(pinned: TelegramRecord, before: Settings, now: Settings) -> None:
    """After a change of bot or chat nothing edits the old message, which must not keep its colour."""
    try:
        account = find_account(now, os.environ) if pinned.message_id else None
        place = account and (account.bot_id, account.status.chat, account.status.thread_id)
        if place and place != (pinned.bot_id, pinned.chat, pinned.thread_id):
            end_in_telegram(before, pinned, "⚪ The monitor has moved. This message is no longer updated.")
    except SetupError as error:
        click.echo(f"! The old status message is left as it was: {error}")


def _has_only_fallbacks(settings: Settings) -> bool:
    return all(each.when == "fallback" for each in settings.bridge.listed(ChannelSettings))


def _settings_so_far(config: Path | None) -> Settings:
    """Other commands refuse a named file that does not exist, but this one makes it."""
    if config is None or config.exists():
        return load_settings(config, os.environ, {})
    with tempfile.NamedTemporaryFile() as empty:
        return load_settings(Path(empty.name), os.environ, {})


def _choose_home(questions: Questions, draft: Draft, settings: Settings) -> Home:
    def take(path: Path | None) -> Home:
        if container := container_of(path or usual_home(os.environ)):
            click.echo(f"✓ Hermes runs in the Docker container `{container.name}`.")
            if problem := container.why_closed():
                raise _Closed(problem)
        home = find_home(path, os.environ)
        if problem := home.given.problem():
            raise SetupError(f"{home.given.path} is no Hermes home ({problem}); name the right one by --home DIR")
        return home

    home, reason = None, ""
    try:
        home = None if questions.given["home"] else take(settings.exporter.home)
    except _Closed:
        raise
    except SetupError as error:
        containers = hermes_containers()
        found = "".join(f"\nThe container `{each.name}` has its home in {each.home}." for each in containers)
        reason = f"Hermes was not found: {str(error).partition(';')[0]}.{found}"
        if len(containers) == 1:
            questions.given["home"] = str(containers[0].home)
        elif not questions.has_person:
            raise SetupError(f"{error}{found}") from None
    if home is None:
        question = "The folder with Hermes' config.yaml"
        home = questions.ask("home", reason, question, lambda typed: take(values.path(typed)), None)
        draft.set("exporter.home", str(home.given.path))
    click.echo(f"✓ Hermes is in {home.given.path}.")
    return home
