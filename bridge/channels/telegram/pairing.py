"""Finding the owner of a new bot: whoever sends it the one-time code in a private chat."""

import asyncio
import contextlib
import hmac
from collections.abc import Callable

from bridge.channels.telegram.account import Bot
from bridge.channels.telegram.own_bot import OwnBot, Said


async def pair(bot: Bot, code: str, show_link: Callable[[str], None], timeout: float) -> int | None:
    """The user's id, which is also that of the chat; `None` after the timeout. Raises `Refused`.

    It polls, so the caller must have made sure that the bot is not Hermes'.
    """
    async with OwnBot(bot) as api:
        show_link(f"https://t.me/{await api.username()}?start={code}")
        with contextlib.suppress(TimeoutError):
            return await asyncio.wait_for(_wait_for_code(api, code), timeout)
    return None


async def _wait_for_code(api: OwnBot, code: str) -> int:
    offset = 0
    while True:
        updates, offset = await api.fetch(offset)
        for said in (each for each in updates if isinstance(each, Said) and each.sender.is_private):
            typed = said.text.strip().removeprefix("/start").strip()
            if hmac.compare_digest(typed.encode(errors="replace"), code.encode()):
                await api.fetch(offset, wait=0)  # or the bridge would answer that message
                return said.sender.user
        if not updates:
            await asyncio.sleep(1)
