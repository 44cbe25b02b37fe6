"""What `uninstall` will do, as a list that is shown before any of it is done."""

import asyncio
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dotenv import dotenv_values

from bridge.channels.credentials import find_hermes_bot
from bridge.channels.interface import Failed
from bridge.channels.ntfy import find_dead_man_topic
from bridge.channels.telegram.account import TOKEN_VARIABLE, Bot, find_proxy
from bridge.channels.telegram.causes import Cause, Refused
from bridge.channels.telegram.client import BotApi
from bridge.channels.telegram.record import RECORD_FORMAT, TelegramRecord
from bridge.channels.telegram.settings import TelegramSettings
from bridge.daemon.dead_man import DEAD_MAN_FORMAT
from bridge.host.state import bridge_folder, is_embedded, open_state
from bridge.settings import Settings, load_settings
from exporter.base.errors import SetupError, Unknown
from exporter.base.state_folder import Role, StateFolder
from exporter.collect.local import exporter_folder
from exporter.console.settings import default_file
from exporter.hermes.home import Home, find_home
from exporter.probes.plugin.files import plugin_folder
from exporter.service.job import DESCRIPTIONS, run_own, secrets_file
from exporter.service.manager import Manager
from exporter.settings.secrets import read_secret

_OUR_NAMES = re.compile(
    r"(bridge|exporter|mutes|watchdog)(-daemon)?\.lock | history\.db(\.damaged)?(-wal|-shm|-journal)?"
    r"| \.[\w.-]+\.(reserve|json\.\w+\.tmp) | [\w.-]+\.json\.damaged",
    re.VERBOSE,
)
_OUR_COMMANDS = re.compile(r"(/hermes-|-m )(bridge run|bridge watchdog|exporter)( |$)")
_STORED = re.compile(rb'\{"version":\d+,"data":')


class Removal(NamedTuple):
    what: str
    do: Callable[[], None]
    """Raises `SetupError` with what is left to do by hand."""


def service_steps(settings: Settings, config: Path | None, manager: Manager) -> Iterator[Removal]:
    for name in (f"hermes-{program}" for program in DESCRIPTIONS):
        file = manager.files(name)[0]
        if _runs_this_monitor(manager.words(file), settings, config):
            yield Removal(f"Stop and remove the service {file}", partial(manager.remove, name))


def other_steps(settings: Settings) -> Iterator[Removal]:
    with open_state(settings, Role.DRY_RUN) as state:
        record, sequence_id = state.stored(RECORD_FORMAT).value, state.stored(DEAD_MAN_FORMAT).value.sequence_id
    if record.message_id:
        yield Removal("Unpin the status message in Telegram", partial(_unpin, settings))
    if sequence_id and settings.bridge.dead_man.ntfy_url_file:
        yield Removal("Withdraw the dead-man's message from ntfy", partial(_withdraw, settings, sequence_id))
    folders = {bridge_folder(settings): "bridge"}
    if is_embedded(settings):
        home = find_home(settings.exporter.home, os.environ)
        folders[exporter_folder(home, settings)] = "exporter"
        for profile in _with_plugin(home, settings):
            yield Removal(f"Remove the plugin {plugin_folder(profile)}", partial(_remove_plugin, profile))
    for folder, program in folders.items():
        if names := [file.name for file in _our_files(folder)]:
            yield Removal(f"Delete the state in {folder}: {', '.join(names)}", partial(_delete_state, folder, program))


def _runs_this_monitor(words: list[str], settings: Settings, config: Path | None) -> bool:
    """A file of the same name may be another program's, or that of a monitor with other settings."""

    def named(flag: str, *variables: str) -> Path | None:
        values = [words[at + 1] for at, word in enumerate(words[:-1]) if word == flag]
        values += [word.partition("=")[2] for name in variables for word in words if word.startswith(f"{name}=")]
        return Path(values[0]).resolve() if values else None

    if not _OUR_COMMANDS.search(" ".join(words)):
        return False
    if (named("--config") or default_file().resolve()) != (config or default_file()).resolve():
        return False
    if not is_embedded(settings):
        return True
    in_the_file = load_settings(config, {}, {}).exporter.home
    its = named("--home", "HERMES_EXPORTER_HOME") or in_the_file or named("", "HERMES_HOME")
    ours = find_home(settings.exporter.home, os.environ).given.path.resolve()
    try:
        return find_home(its, {}).given.path.resolve() == ours
    except SetupError:
        return False


def _unpin(settings: Settings) -> None:
    async def unpin(bot: Bot, message_id: int) -> None:
        async with BotApi(replace(bot, proxy=find_proxy(bot, settings, os.environ))) as api:
            await api.unpin(record.address(record.chat), message_id)

    with open_state(settings, Role.DRY_RUN) as state:  # anew: the bridge may have replaced it since it was listed
        record = state.stored(RECORD_FORMAT).value
    if (token := _token_of(record, settings)) is None:
        raise SetupError("the token of its bot was not found; unpin it in Telegram")
    try:
        if record.message_id:
            asyncio.run(unpin(Bot(token, settings.bridge.of(TelegramSettings).api_url), record.message_id))
    except Refused as refused:
        if refused.cause is not Cause.MESSAGE_GONE:
            raise SetupError(f"{refused.cause.advice.partition(';')[0]}; unpin it in Telegram") from None


def _token_of(record: TelegramRecord, settings: Settings) -> str | None:
    """The service may have had it from a flag or a file that this call knows nothing of."""
    tokens = [os.environ.get(TOKEN_VARIABLE), dotenv_values(secrets_file()).get(TOKEN_VARIABLE)]
    with suppress(SetupError):
        tokens.append(find_hermes_bot(settings, os.environ).token())
    if file := settings.bridge.of(TelegramSettings).token_file:
        with suppress(SetupError):
            tokens.insert(1, read_secret(file, "bridge.telegram.token_file"))
    return next((each.strip() for each in tokens if each and each.strip().startswith(f"{record.bot_id}:")), None)


def _withdraw(settings: Settings, sequence_id: str) -> None:
    topic = find_dead_man_topic(settings)
    if topic and isinstance(outcome := asyncio.run(topic.withdraw(sequence_id)), Failed):
        raise SetupError(f"{outcome.advice.partition(';')[0]}; ntfy will deliver it once")


def _with_plugin(home: Home, settings: Settings) -> list[Path]:
    try:
        profiles = home.profiles()
    except Unknown:
        profiles = [home.given]
    watched = (each.path for each in profiles if each.name in (settings.exporter.profiles or (each.name,)))
    return [path for path in watched if os.path.lexists(plugin_folder(path))]


def _remove_plugin(profile: Path) -> None:
    if not run_own("exporter", "plugin", "remove", "--home", str(profile)):
        raise SetupError("see above")


def _our_files(folder: Path) -> list[Path]:
    """`state_dir` may be a folder that holds other things too."""

    def is_ours(file: Path) -> bool:
        if file.is_symlink() or not file.is_file():
            return False
        if file.suffix != ".json":
            return bool(_OUR_NAMES.fullmatch(file.name))
        with suppress(OSError), file.open("rb") as opened:
            return bool(_STORED.match(opened.read(40)))
        return False

    return sorted(filter(is_ours, folder.iterdir())) if folder.is_dir() else []


def _delete_state(folder: Path, program: str) -> None:
    if not StateFolder(folder, program, Role.DRY_RUN).held:
        raise SetupError(f"a hermes-{program} still uses it; stop that, and run this again")
    for file in _our_files(folder):
        file.unlink()
    with suppress(OSError):
        folder.rmdir()
