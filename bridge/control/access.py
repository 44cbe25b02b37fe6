"""Which bot may be polled, and who may command it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from bridge.channels.credentials import HermesBot
from bridge.channels.telegram.account import TOKEN_VARIABLE, Bot, BotAccount, find_account
from bridge.channels.telegram.settings import TelegramSettings
from bridge.settings import Settings
from exporter.base.errors import SetupError, Unknown
from exporter.hermes.home import find_home

if TYPE_CHECKING:
    from bridge.channels.telegram.own_bot import Sender

_NEEDS_ITS_OWN = (
    f"make a bot at BotFather and put its token in {TOKEN_VARIABLE} or `bridge.telegram.token_file`, "
    "or turn `bridge.telegram.commands` off"
)
_SHARED = "commands on it would take the agent's messages"


def own_account(settings: Settings, environment: Mapping[str, str]) -> tuple[BotAccount, bool]:
    """Raises `SetupError` for Hermes' bot. The flag is false if the home could not be searched for the token."""
    if settings.bridge.of(TelegramSettings).use_hermes_bot:
        raise SetupError(f"`use_hermes_bot` is set, and {_SHARED}; remove it, then {_NEEDS_ITS_OWN}")
    if (account := find_account(settings, environment)) is None:
        raise SetupError(f"commands are on, but no Telegram bot is set up; {_NEEDS_ITS_OWN}")
    return account, refuse_hermes_bot(account, settings, environment)


def refuse_hermes_bot(bot: Bot, settings: Settings, environment: Mapping[str, str]) -> bool:
    """Looks in every profile, watched or not. True if all could be read."""
    if environment.get("TELEGRAM_BOT_TOKEN", "").strip().startswith(f"{bot.bot_id}:"):
        raise SetupError(f"the token is Hermes' TELEGRAM_BOT_TOKEN, and {_SHARED}; {_NEEDS_ITS_OWN}")
    try:
        profiles = find_home(settings.exporter.home, environment).profiles()
    except (SetupError, Unknown):
        return False
    all_read = True
    for profile in profiles:
        try:
            is_shared = bot.is_that_of(HermesBot(profile.path))
        except SetupError:
            is_shared = all_read = False
        if is_shared:
            raise SetupError(
                f"the token is that of the Hermes profile `{profile.name}`, and {_SHARED}; {_NEEDS_ITS_OWN}"
            )
    return all_read


def is_allowed(sender: "Sender", chats: set[str], allowed_users: tuple[int, ...] | None) -> bool:
    if chats.isdisjoint((sender.place.chat, sender.chat_name)):
        return False
    if allowed_users is None:
        return sender.is_private and str(sender.user) == sender.place.chat
    return sender.user in allowed_users
