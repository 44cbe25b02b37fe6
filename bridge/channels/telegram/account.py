"""Which bot posts, and where."""

import contextlib
import re
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field

import click

from bridge.channels.credentials import HermesBot, find_hermes_bot
from bridge.channels.telegram.proxy import SETTING, Proxy, hermes_proxy
from bridge.channels.telegram.settings import TelegramSettings
from bridge.settings import Settings
from exporter.base.errors import SetupError
from exporter.base.logs import keep_secret
from exporter.console.commandline import given_flags
from exporter.hermes.home import find_home
from exporter.settings.secrets import read_secret, watch_secret

TOKEN_VARIABLE = "HERMES_BRIDGE_TELEGRAM_TOKEN"
TOKEN_SHAPE = re.compile(r"[0-9]{1,20}:[A-Za-z0-9_-]+")
_GENERAL_TOPIC = 1
_HOW_TO_GET_A_CHAT = "send /sethome to the agent or set `bridge.telegram.chat_id`, and press Start on a new bot"


@dataclass(frozen=True, repr=False)
class ChatPlace:
    chat: str
    thread_id: int | None = None


@dataclass(frozen=True)
class Bot:
    token: str = field(repr=False)
    api_url: str = field(repr=False)
    proxy: Proxy | None = field(default=None, kw_only=True)
    """Without one, the usual proxy variables count."""

    @property
    def bot_id(self) -> int:
        return int(self.token.partition(":")[0])

    def is_that_of(self, hermes: HermesBot) -> bool:
        """By the id, which stays when a token is replaced."""
        return hermes.token().partition(":")[0] == str(self.bot_id)


@dataclass(frozen=True)
class BotAccount(Bot):
    status: ChatPlace
    alerts: ChatPlace
    watcher: str
    """Who watches what. Two bridges may share a bot and a chat, and must not take each other's message."""


def find_account(settings: Settings, environment: Mapping[str, str]) -> BotAccount | None:
    token = _find_token(settings, environment)
    if token is None:
        return None
    telegram, alerts = settings.bridge.of(TelegramSettings), settings.bridge.alerts
    chat, thread_id = (telegram.chat_id, None) if telegram.chat_id else _hermes_chat(settings, environment)
    status = _place(chat, telegram.thread_id or thread_id)
    alert_thread_id = alerts.thread_id or (status.thread_id if alerts.chat_id is None else None)
    alert_place = _place(alerts.chat_id or chat, alert_thread_id)
    proxy = find_proxy(Bot(token, telegram.api_url), settings, environment)
    return BotAccount(token, telegram.api_url, status, alert_place, _watcher(settings, environment), proxy=proxy)


def find_proxy(bot: Bot, settings: Settings, environment: Mapping[str, str]) -> Proxy | None:
    if url := settings.bridge.of(TelegramSettings).proxy_url:
        return Proxy(url, f"`{SETTING}`")
    try:
        hermes = find_hermes_bot(settings, environment)
        is_shared = bot.is_that_of(hermes)
    except SetupError:
        return None
    return hermes_proxy(hermes.folder, environment, bot.api_url) if is_shared else None


def names_a_bot(settings: Settings, environment: Mapping[str, str]) -> bool:
    telegram = settings.bridge.of(TelegramSettings)
    return bool(environment.get(TOKEN_VARIABLE, "").strip() or telegram.token_file or telegram.use_hermes_bot)


def is_hermes_bot_forced() -> bool:
    """The flag beats a token in the environment or a file; the setting does not."""
    return bool(click.get_current_context(silent=True)) and "bridge.telegram.use_hermes_bot" in given_flags()


def _find_token(settings: Settings, environment: Mapping[str, str]) -> str | None:
    telegram, by_flag = settings.bridge.of(TelegramSettings), is_hermes_bot_forced()
    if not by_flag and (token := environment.get(TOKEN_VARIABLE, "").strip()):
        return _checked(token, TOKEN_VARIABLE)
    if not by_flag and telegram.token_file:
        key = "bridge.telegram.token_file"
        return _checked(read_secret(telegram.token_file, key), f"the file in `{key}`")
    if not telegram.use_hermes_bot:
        return None
    hermes = find_hermes_bot(settings, environment)
    watch_secret(hermes.folder / ".env")
    if not (token := hermes.token()):
        raise SetupError(
            f"{hermes.folder / '.env'} has no TELEGRAM_BOT_TOKEN; "
            f"give the agent a bot with `hermes gateway setup`, or set {TOKEN_VARIABLE} instead of --use-hermes-bot"
        )
    return _checked(token, "TELEGRAM_BOT_TOKEN in the Hermes .env")


def _checked(token: str, origin: str) -> str:
    keep_secret(token)
    if not TOKEN_SHAPE.fullmatch(token):
        raise SetupError(
            f"{origin} does not hold a bot token; copy the whole of it from BotFather: digits, `:`, letters"
        )
    return token


def _hermes_chat(settings: Settings, environment: Mapping[str, str]) -> tuple[str, int | None]:
    try:
        hermes = find_hermes_bot(settings, environment)
    except SetupError:
        raise SetupError(
            "no Telegram chat is set, and no Hermes home names one; set `bridge.telegram.chat_id`"
        ) from None
    if found := hermes.home_channel() or hermes.only_user():
        return found
    raise SetupError(f"no Telegram chat was found; {_HOW_TO_GET_A_CHAT}")


def _place(chat: str, thread_id: int | None) -> ChatPlace:
    keep_secret(chat)
    # Telegram refuses the General topic's id: that topic is reached by naming none.
    return ChatPlace(chat, None if thread_id == _GENERAL_TOPIC else thread_id)


def _watcher(settings: Settings, environment: Mapping[str, str]) -> str:
    bridge = settings.bridge
    watched = bridge.exporters[0].url if bridge.exporters else bridge.prometheus.url
    if watched is None or bridge.local:
        with contextlib.suppress(SetupError):
            watched = str(find_home(settings.exporter.home, environment).root.path.resolve())
    return " ".join(
        (socket.gethostname(), watched or "", bridge.prometheus.job, *sorted(settings.exporter.profiles or ()))
    )
