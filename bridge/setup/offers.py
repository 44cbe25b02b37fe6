"""What the set-up offers. On a second run, the suggested answer is always what is set already."""

import asyncio
import os
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import urlsplit

import click

from bridge.channels.apprise import ChannelSettings
from bridge.channels.interface import Failed
from bridge.channels.ntfy import DEAD_MAN_KEY, PUBLIC_HOST, parse_topic
from bridge.channels.telegram.settings import TelegramSettings
from bridge.settings import Settings
from bridge.setup.questions import Questions
from exporter.base.errors import SetupError
from exporter.hermes.home import Home
from exporter.probes.plugin.files import plugin_folder
from exporter.service.draft import Draft
from exporter.service.manager import Manager
from exporter.settings import values
from exporter.settings.typed import every_setting

_OFF = ("off", "no", "n", "none")


@dataclass(frozen=True)
class Offers:
    questions: Questions
    draft: Draft
    settings: Settings
    is_first_run: bool

    def commands(self) -> bool:
        now = self.settings.bridge.of(TelegramSettings).commands
        reason = "Commands and buttons let you see the status and mute an alert from your phone."
        wanted = self.questions.confirm("commands", reason, "Turn commands on?", suggested=now or self.is_first_run)
        if wanted != now:
            self.draft.set("bridge.telegram.commands", wanted)
        return wanted

    def restart_action(self, manager: Manager, home: Home) -> None:
        if "restart" in self.settings.bridge.actions:
            return
        # Without a manager, a restarted gateway would be the action's child, and be killed with it.
        if (command := manager.gateway_restart(home.given.path)) is None:
            if self.questions.given["restart-action"]:
                raise SetupError("--restart-action needs a gateway that is a service; run `hermes gateway install`")
            return
        reason = "With a Restart button on the alert, you can bring a dead gateway back from your phone."
        if self.questions.confirm("restart-action", reason, "Add the button?", suggested=self.is_first_run):
            action = {"label": "Restart the gateway", "command": command, "for": ["gateway_down", "gateway_frozen"]}
            self.draft.set("bridge.actions.restart", action)

    def plugin(self, home: Home) -> bool:
        if os.path.lexists(plugin_folder(home.given.path)):
            return False
        reason = "A small plugin in Hermes tells you when the agent waits for your approval, or has gone deaf."
        return self.questions.confirm("plugin", reason, "Install the plugin?", suggested=self.is_first_run)

    def daily_report(self) -> None:
        reason = "A silent daily report says what happened in the last 24 hours, and what it cost."
        first = "08:00" if self.is_first_run else "off"
        self._value("daily-report", "bridge.report.daily", reason, "Time of the report, or off", first)

    def budget(self) -> None:
        reason = "With a budget, you are told when a day's spend nears it."
        self._value("daily-budget", "exporter.budget.daily_usd", reason, "US dollars a day, or off", "off")

    def ntfy(self) -> str | None:
        """What to subscribe to, if a topic was made."""
        bridge, questions = self.settings.bridge, self.questions
        if bridge.dead_man.ntfy_url_file:
            click.echo(f"✓ The ntfy topic stays the one in {bridge.dead_man.ntfy_url_file}.")
            return None
        reason = "The free ntfy app reaches you when Telegram cannot, and tells you when this machine dies."
        if not questions.confirm("ntfy", reason, "Make an ntfy topic?", suggested=False):
            return None
        reason = "The server sees the alerts. The public one needs no account."
        url, shown = questions.ask("ntfy-server", reason, "ntfy server", _new_topic, f"https://{PUBLIC_HOST}")
        file = self.draft.keep_secret("ntfy.url", url)
        self.draft.set(DEAD_MAN_KEY, file)
        if bridge.dead_man.after < 2 * bridge.period:
            self.draft.set("bridge.dead_man.after", f"{3 * bridge.period:.0f}s")
        taken = [channel.name for channel in bridge.listed(ChannelSettings)]
        name = next(each for each in ("ntfy", *(f"ntfy-{n + 2}" for n in range(len(taken)))) if each not in taken)
        self.draft.append("bridge.channels", {"name": name, "url_file": file, "when": "fallback"})
        return shown

    def _value(self, flag: str, key: str, reason: str, question: str, otherwise: str) -> None:
        parse: Callable[[object], object] = dict(every_setting(Settings))[key].parse or values.text

        def take(typed: str) -> str | None:
            if typed.lower() in _OFF:
                return None
            values.in_unit_of(key, parse)(typed)
            return typed

        before = self.draft.get(key) or None
        if (answer := self.questions.ask(flag, reason, question, take, before or otherwise)) != before:
            self.draft.set(key, answer)


def _new_topic(server: str) -> tuple[str, str]:
    """Its URL for Apprise, and the one to show. Only its random name keeps strangers out of a public topic."""
    parts = urlsplit(values.url(server if "://" in server else f"https://{server}"))
    path = parts.path.rstrip("/") or f"/hermes-{secrets.token_hex(10)}"
    url = f"{'ntfys' if parts.scheme == 'https' else 'ntfy'}://{parts.netloc}{path}"
    if (topic := parse_topic(url)) is None:
        raise ValueError("the address of an ntfy server, such as https://ntfy.sh")
    if isinstance(outcome := asyncio.run(topic.rehearse("setup")), Failed):
        raise SetupError(outcome.advice)
    click.echo("✓ ntfy answers.")
    return url, topic.url
