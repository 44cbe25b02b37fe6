"""For `doctor`: whether commands and actions can work. It fetches no update and runs no action."""

import asyncio
import os
import shutil
from collections.abc import Iterator

from bridge.channels.telegram.account import BotAccount
from bridge.channels.telegram.causes import BotRefused
from bridge.channels.telegram.settings import TelegramSettings
from bridge.control.access import own_account
from bridge.feeds.exporters import name_of
from bridge.host.state import is_embedded
from bridge.settings import Settings
from exporter.base.clean import clean
from exporter.base.errors import SetupError
from exporter.screen.snapshot import LOCAL
from exporter.sdk.checkup import Checkup, Level
from exporter.settings.parsing import nearest

_TOPIC = "Commands"


def check_control(settings: Settings) -> Iterator[Checkup]:
    commands = settings.bridge.of(TelegramSettings).commands
    if commands:
        yield _check_commands(settings)
    names = [*map(name_of, settings.bridge.exporters), *([LOCAL] if is_embedded(settings) else ())]
    for action_name, action in settings.bridge.actions.items():
        topic, program = f"Action {action_name}", action.command[0]
        if not commands:
            yield Checkup(Level.WARNING, topic, "nobody can ask for it; turn `bridge.telegram.commands` on")
        elif action.installation and names and action.installation not in names:
            yield Checkup(
                Level.FAILED, topic, f"its `installation` is not watched; {nearest(action.installation, names)}"
            )
        elif shutil.which(program) is None:
            advice = "give the program's full path, and each argument as an item of the list"
            yield Checkup(Level.FAILED, topic, f"`{clean(program)}` is not found or not executable; {advice}")
        else:
            yield Checkup(Level.PASSED, topic, f"its program is there; `/do {action_name}` tries it")


def _check_commands(settings: Settings) -> Checkup:
    try:
        account, is_surely_own = own_account(settings, os.environ)
        if asyncio.run(_has_webhook(account)):
            text = "another program gets this bot's messages by a webhook; give the bridge a bot of its own"
            return Checkup(Level.FAILED, _TOPIC, text)
    except SetupError as error:
        return Checkup(Level.FAILED, _TOPIC, str(error))
    except BotRefused:
        return Checkup(Level.UNCHECKED, _TOPIC, "Telegram did not say whether the bot is free")
    users = settings.bridge.of(TelegramSettings).allowed_users
    groups = [not place.chat.isdecimal() for place in (account.status, account.alerts)]
    chats = {int(place.chat) for place in (account.status, account.alerts) if place.chat.isdecimal()}
    if (any(groups) and not users) or (users is not None and not chats.issubset(users)):
        text = "in a chat of the bridge nobody may use them; list the user ids in `bridge.telegram.allowed_users`"
        return Checkup(Level.FAILED, _TOPIC, text)
    if not is_surely_own:
        text = "the Hermes home cannot be seen from here, so make sure that this bot is not the agent's"
        return Checkup(Level.UNCHECKED, _TOPIC, text)
    return Checkup(Level.PASSED, _TOPIC, "the bot is the bridge's own; send it /status")


async def _has_webhook(account: BotAccount) -> bool:
    from bridge.channels.telegram.own_bot import OwnBot

    async with OwnBot(account) as bot:
        return await bot.has_webhook()
