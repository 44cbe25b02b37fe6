"""The real daemon with commands on, in a thread of this process, between made-up snapshots and the stand-in Bot API.

with Phone(telegram, tmp_path, actions={...}) as phone:      # keywords are `bridge:` settings
    alert = phone.alert_for(issue("gateway_down"))           # see alerting.py
    question = phone.tap_for_reply(alert, "Restart")
    assert phone.ask("/status").top_line.startswith("🟢")
    phone.clock.ahead += 121
    phone.restart()
"""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from bridge.channels.registry import open_channels
from bridge.daemon.loop import Daemon
from bridge.daemon.monitor import Monitor
from bridge.daemon.phone import connect_phone
from bridge.settings import settings_from
from exporter.base.state_folder import Role, StateFolder
from exporter.screen.snapshot import Snapshot
from tests.support.alerting import home
from tests.support.owner import ClockAhead
from tests.support.telegram import OWN_TOKEN
from tests.support.telegram_chats import OWN_BOT_ID
from tests.support.waiting import wait_for


class Phone:
    def __init__(self, server, folder, *, chat=None, telegram=None, **bridge):
        self.server, self.updates, self.chat = server, server.updates, chat or server.chat
        self.installations, self.clock, self.looks = (home(),), ClockAhead(), 0
        (folder / "hermes").mkdir(exist_ok=True)
        telegram = {"api_url": server.url, "chat_id": self.chat.id, "commands": True, **(telegram or {})}
        bridge = {"telegram": telegram, "state_dir": folder / "state", "alerts": {"after": 0}, **bridge}
        self.settings = settings_from({"exporter": {"home": folder / "hermes"}, "bridge": bridge})
        self._thread = ThreadPoolExecutor(1)

    def __enter__(self):
        self.monitor = None
        with mock.patch.dict(os.environ, HERMES_BRIDGE_TELEGRAM_TOKEN=OWN_TOKEN):
            self._running = self._thread.submit(asyncio.run, self._run())
            self.wait_for(lambda: self.monitor and self.chat.pinned and "stopped" not in self.chat.pinned.top_line)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(lambda: self._daemon.stop(is_final=True))
        self._running.result(60)

    def restart(self):
        self.__exit__()
        self.__enter__()

    async def _run(self):
        self._loop = asyncio.get_running_loop()
        with StateFolder(self.settings.bridge.state_dir, "bridge", Role.DAEMON) as state:
            monitor = Monitor(self.settings, self, state, open_channels(self.settings, state, self.clock), self.clock)
            self._daemon = Daemon(monitor)
            connect_phone(self._daemon, state, set())
            self.monitor = monitor
            await self._daemon.run()
            await self._daemon.close()

    async def snapshot(self):
        self.looks += 1
        return Snapshot(self.installations, self.clock.now())

    @property
    def said(self):
        """The bot's messages, but for the pinned one."""
        return [message for message in self.chat.unpinned if message.sender == OWN_BOT_ID]

    def metric(self, name):
        return next(sample.value for sample in self.monitor.samples() if sample.metric.name == name)

    def wait_for(self, probe):
        def check():
            assert not self._running.done(), self._running.result()
            return probe()

        return wait_for(check, show=lambda: "\n---\n".join(message.text for message in self.chat.messages))

    def look_until(self, probe):
        return self.wait_for(lambda: probe() or (self._loop.call_soon_threadsafe(self._daemon.tick_soon) and None))

    def look(self, times):
        goal = self.looks + times
        self.look_until(lambda: self.looks >= goal)

    def alert_for(self, *issues):
        """These become all the issues. Returns the next message."""
        before, self.installations = len(self.said), (home(*issues),)
        return self.look_until(lambda: self.said[before:])[0]

    def reply_to(self, act):
        before = len(self.said)
        act()
        return self.wait_for(lambda: self.said[before:])[0]

    def ask(self, text, **details):
        return self.reply_to(lambda: self.updates.say(text, chat=self.chat, **details))

    def tap(self, message, label=None, **details):
        """Returns what the tap was answered with."""
        tap = self.updates.tap(message, label, chat=self.chat, **details)
        self.wait_for(lambda: tap in self.updates.answers)
        return self.updates.answers[tap]

    def tap_for_reply(self, message, label, **details):
        return self.reply_to(lambda: self.tap(message, label, **details))

    def tap_for_edit(self, message, label=None, **details):
        """Returns the line that was added to the message."""
        before = message.text
        self.tap(message, label, **details)
        self.wait_for(lambda: message.text != before)
        assert message.text.startswith(before)
        return message.text.removeprefix(before).strip()
