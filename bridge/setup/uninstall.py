"""What `uninstall` will do, as a list that is shown before any of it is done."""

import asyncio
import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from dotenv import dotenv_values

from bridge.channels.credentials import find_hermes_bot
from bridge.channels.interface import Failed
from bridge.channels.ntfy import find_dead_man_topic
from bridge.channels.registry import Service, all_services
from bridge.channels.telegram.account import TOKEN_VARIABLE, Bot, find_proxy
from bridge.channels.telegram.causes import BotError, BotRefused
from bridge.channels.telegram.client import BotApi, Text
from bridge.channels.telegram.record import RECORD_FORMAT, PinState, TelegramRecord
from bridge.channels.telegram.settings import TelegramSettings
from bridge.daemon.dead_man import DEAD_MAN_FORMAT
from bridge.host.state import bridge_folder, is_embedded, open_state
from bridge.settings import Settings, load_settings
from exporter.base.clock import Clock
from exporter.base.errors import SetupError, Unknown
from exporter.base.state_folder import Role, StateFolder
from exporter.collect.local import exporter_folder
from exporter.console.settings import default_file
from exporter.hermes.home import Home, find_home
from exporter.model.issues import Health
from exporter.probes.plugin.files import plugin_folder
from exporter.screen.document import Document, line
from exporter.service.job import DESCRIPTIONS, run_own, secrets_file
from exporter.service.manager import Manager
from exporter.settings.secrets import read_secret

_OUR_NAMES = re.compile(
    r"(bridge|exporter|mutes|page|watchdog)(-daemon)?\.lock | history\.db(\.damaged(\.\d+)?)?(-wal|-shm|-journal)?"
    r"| \.[\w.-]+\.(reserve|(json|db)\.\w+\.tmp) | [\w.-]+\.json\.damaged(\.\d+)?",
    re.VERBOSE,
)
_OUR_COMMANDS = re.compile(r"(/hermes-|-m )(bridge run|bridge watchdog|exporter)( |$)")
_WHAT_IS_WATCHED = ("--config", "--home", "--exporter", "--prometheus")
_LAST_WORDS = "⚪ Monitor removed. This message is no longer updated."
_STORED = re.compile(rb'\{"version":\d+,"data":')


class Removal(NamedTuple):
    what: str
    do: Callable[[], None]
    """Raises `SetupError` with what is left to do by hand."""
    record: str = ""
    """The state file that a second try needs."""


def our_services(manager: Manager) -> dict[str, list[str]]:
    """The words of each, by name. A file of the same name may be another program's."""
    found = {f"hermes-{program}": manager.words(manager.files(f"hermes-{program}")[0]) for program in DESCRIPTIONS}
    return {name: words for name, words in found.items() if _OUR_COMMANDS.search(" ".join(words))}


def flags_of(words: list[str], flags: Collection[str] = _WHAT_IS_WATCHED) -> list[str]:
    return [word for pair in pairwise(words) if pair[0] in flags for word in pair]


def has_state(settings: Settings) -> bool:
    with suppress(SetupError):
        return bool(_our_files(bridge_folder(settings)))
    return False


def is_at_work(settings: Settings) -> bool:
    return any(not StateFolder(*each, Role.DRY_RUN).held for each in _state_folders(settings))


def removals(settings: Settings, kept: Collection[str]) -> Iterator[Removal]:
    """All but the services. `kept` are the state files to leave, as they are known by then."""
    with open_state(settings, Role.DRY_RUN) as state:
        if state.stored(RECORD_FORMAT).value.message_id:
            what = "Unpin the status message in Telegram, and mark it as ended"
            yield Removal(what, lambda: end_in_telegram(settings, telegram_record(settings)), RECORD_FORMAT.file_name())
        for service in all_services():
            if (record := service.record) and record is not RECORD_FORMAT and state.stored(record).value.message_id:
                what = f"Mark the status message in {service.name} as ended"
                yield Removal(what, partial(_end_in, service, settings), record.file_name())
        sequence_id = state.stored(DEAD_MAN_FORMAT).value.sequence_id
    if sequence_id and settings.bridge.dead_man.ntfy_url_file:
        what = "Withdraw the dead-man's message from ntfy"
        yield Removal(what, partial(_withdraw, settings, sequence_id), DEAD_MAN_FORMAT.file_name())
    if is_embedded(settings):
        for profile in _with_plugin(find_home(settings.exporter.home, os.environ), settings):
            yield Removal(f"Remove the plugin {plugin_folder(profile)}", partial(_remove_plugin, profile))
    for folder, program in dict(_state_folders(settings)).items():
        if names := [file.name for file in _our_files(folder)]:
            what = f"Delete the state in {folder}: {', '.join(names)}"
            yield Removal(what, partial(_delete_state, folder, program, kept))


def _state_folders(settings: Settings) -> Iterator[tuple[Path, str]]:
    yield bridge_folder(settings), "bridge"
    if is_embedded(settings):
        yield exporter_folder(find_home(settings.exporter.home, os.environ), settings), "exporter"


def runs_this_monitor(words: list[str], settings: Settings, config: Path | None) -> bool:
    def named(flag: str, *variables: str) -> Path | None:
        values = flags_of(words, [flag])[1:]
        values += [word.partition("=")[2] for name in variables for word in words if word.startswith(f"{name}=")]
        return Path(values[0]).resolve() if values else None

    if (named("--config") or default_file().resolve()) != (config or default_file()).resolve():
        return False
    if feed := flags_of(words, ("--exporter", "--prometheus")):
        return not {settings.bridge.prometheus.url, *(each.url for each in settings.bridge.exporters)}.isdisjoint(feed)
    if not is_embedded(settings):
        return True
    in_the_file = load_settings(config, {}, {}).exporter.home
    its = named("--home", "HERMES_EXPORTER_HOME") or in_the_file or named("", "HERMES_HOME")
    ours = find_home(settings.exporter.home, os.environ).given.path.resolve()
    try:
        return find_home(its, {}).given.path.resolve() == ours
    except SetupError:
        return False


def telegram_record(settings: Settings) -> TelegramRecord:
    with open_state(settings, Role.DRY_RUN) as state:
        return state.stored(RECORD_FORMAT).value


def end_in_telegram(settings: Settings, record: TelegramRecord, last_words: str = _LAST_WORDS) -> None:
    """The last screen of a bridge that was killed, or of `once`, still has its colour."""

    async def end(bot: Bot, message_id: int) -> None:
        async with BotApi(replace(bot, proxy=find_proxy(bot, settings, os.environ))) as api:
            chat = record.address(record.chat)
            try:
                await api.edit(chat, message_id, Text(last_words, html=False))
            except BotRefused as refused:
                if refused.cause not in (BotError.NOT_MODIFIED, BotError.CANNOT_EDIT):
                    raise
            if record.pin is not PinState.REFUSED:
                await api.unpin(chat, message_id)

    if (token := _token_of(record, settings)) is None:
        raise SetupError("the token of its bot was not found; unpin it in Telegram")
    try:
        if record.message_id:
            asyncio.run(end(Bot(token, settings.bridge.of(TelegramSettings).api_url), record.message_id))
    except BotRefused as refused:
        if refused.cause is not BotError.MESSAGE_GONE:
            raise SetupError(f"{refused.cause.advice.partition(';')[0]}; try again, or unpin it in Telegram") from None


def _end_in(service: Service, settings: Settings) -> None:
    screen = Document((line(_LAST_WORDS),), health=Health.UNKNOWN)
    with open_state(settings, Role.DRY_RUN) as state:
        for display in filter(None, (each.display for each in service.open(settings, state, Clock()))):
            if isinstance(outcome := asyncio.run(display.show(lambda _: screen, final=True)), Failed):
                raise SetupError(f"{outcome.advice.partition(';')[0]}; try again, or delete it in {service.name}")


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


def _delete_state(folder: Path, program: str, kept: Collection[str]) -> None:
    if not StateFolder(folder, program, Role.DRY_RUN).held:
        raise SetupError(f"a hermes-{program} still uses it; stop that, and run this again")
    for file in _our_files(folder):
        if file.name not in kept:
            file.unlink()
    with suppress(OSError):
        folder.rmdir()
