"""The Telegram channel in this process, under a set clock, against the stand-in Bot API.

with TelegramBridge(telegram, tmp_path) as bridge:
    assert isinstance(bridge.tick(), Confirmed)      # shows a small screen, then moves the clock on by a period
    bridge.restart(telegram={"thread_id": 7})        # keywords are `bridge:` settings
    bridge.alert("Gateway is down", ring=True)
"""

import asyncio
import itertools
from dataclasses import replace

from bridge.channels.channel import Channel
from bridge.channels.telegram.account import TOKEN_VARIABLE, find_account
from bridge.channels.telegram.channel import Telegram
from bridge.channels.telegram.client import BotApi
from bridge.settings import settings_from
from exporter.base.clock import SetClock
from exporter.base.state_folder import Role, StateFolder
from exporter.screen.document import Document, bold, line
from tests.support.homes import STORES_NOW
from tests.support.telegram import TOKEN

PERIOD = 60


class TelegramBridge:
    def __init__(self, server, folder, **options):
        self.server = server
        self.record_file = folder / "telegram.json"
        self.clock = SetClock(STORES_NOW)
        self.runner = asyncio.Runner()
        self._numbers = itertools.count(1)
        self._open(**options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._close()
        self.runner.close()

    def _open(self, token=TOKEN, timeout=30, watcher=None, telegram=None, **bridge):
        telegram = {"api_url": self.server.url, "chat_id": str(self.server.chat.id), **(telegram or {})}
        account = find_account(settings_from({"bridge": {"telegram": telegram, **bridge}}), {TOKEN_VARIABLE: token})
        account = replace(account, watcher=watcher or account.watcher)
        self._state = StateFolder(self.record_file.parent, "bridge", Role.DAEMON)
        telegram = Telegram(BotApi(account, timeout), account, self._state, self.clock, PERIOD)
        self.channel = Channel("Telegram", telegram, telegram, self.clock, PERIOD)

    def _close(self):
        self.runner.run(self.channel.close())
        self._state.close()

    def restart(self, *, lose_record=False, **options):
        self._close()
        if lose_record:
            self.record_file.unlink()
        self._open(**options)

    def screen(self, notes):
        top = line("🟢 ", bold(f"Tick {next(self._numbers)}"))
        return Document((top, *notes.banner), (((line("details"), *notes.remarks),),))

    def tick(self, document=None, *, final=False):
        outcome = self.runner.run(self.channel.show((lambda _: document) if document else self.screen, final=final))
        self.clock.advance(PERIOD)
        return outcome

    def ticks(self, count):
        return [self.tick() for _ in range(count)]

    def alert(self, text, *, ring=False, reply_to=None):
        return self.runner.run(self.channel.alert(Document((line(bold(text)),)), ring=ring, reply_to=reply_to))
