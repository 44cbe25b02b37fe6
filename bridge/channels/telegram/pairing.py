"""Finding the owner of a new bot, and their chat: whoever sends it the one-time code, and where."""

import asyncio
import contextlib
import hmac
import secrets
from collections.abc import Callable

from bridge.channels.telegram.account import Bot
from bridge.channels.telegram.own_bot import OwnBot, Said, Sender


async def pair(bot: Bot, show: Callable[[str, str, bool], None], timeout: float) -> Sender | None:
    """`show` gets the bot's name, a code, and whether the last came unsigned. `None` after the timeout.

    It polls, so the caller must have made sure that the bot is not Hermes'. Raises `BotRefused`.
    """
    async with OwnBot(bot) as api:
        with contextlib.suppress(TimeoutError):
            return await asyncio.wait_for(_wait_for_code(api, await api.username(), show), timeout)
    return None


async def _wait_for_code(api: OwnBot, name: str, show: Callable[[str, str, bool], None]) -> Sender:
    offset = 0
    show(name, code := secrets.token_hex(12), False)
    while True:
        updates, offset, unsigned = await api.fetch(offset, posts=True)
        if code in unsigned:  # every member has seen it now, and could send it first
            show(name, code := secrets.token_hex(12), True)
        for said in (each for each in updates if isinstance(each, Said)):
            if hmac.compare_digest("".join(said.text.split()[-1:]).encode(errors="replace"), code.encode()):
                await api.fetch(offset, wait=0)  # or the bridge would answer that message
                return said.sender
        if not updates:
            await asyncio.sleep(1)
