"""What the set-up offers. On a second run, the suggested answer is always what is set already."""

import os
from collections.abc import Callable
from dataclasses import dataclass

import click

from bridge.channels.telegram.settings import TelegramSettings
from bridge.settings import Settings
from bridge.setup.questions import Questions
from exporter.base.errors import SetupError
from exporter.hermes.home import Home
from exporter.probes.plugin.files import plugin_folder
from exporter.service.docker import Container
from exporter.service.draft import Draft
from exporter.settings import values
from exporter.settings.typed import every_setting

_OFF = ("off", "no", "n", "none")


@dataclass(frozen=True)
class Offers:
    questions: Questions
    draft: Draft
    settings: Settings
    is_first_run: bool

    def commands(self, allow_owner: Callable[[], bool]) -> bool:
        now, is_demanded = self.settings.bridge.of(TelegramSettings).commands, self.questions.given["commands"]
        reason = "Commands and buttons let you see the status and mute an alert from your phone."
        wanted = self.questions.confirm("commands", reason, "Turn commands on?", suggested=now or self.is_first_run)
        if wanted and not allow_owner():
            advice = "in a group only those who are listed may give commands; add --allowed-user ID"
            if is_demanded:
                raise SetupError(advice)
            click.echo(f"! Commands are off: {advice}.")
            self.questions.note("commands", wanted := False)
        if wanted != now:
            self.draft.set("bridge.telegram.commands", wanted)
        return wanted

    def restart(self, container: Container | None) -> None:
        """The remedies are built in, and find any other gateway by themselves."""
        bridge, wanted = self.settings.bridge, self.questions.given["restart-action"]
        if container and bridge.remedies and bridge.container != container.name and wanted is None:
            reason = f"A Restart button on the alert can bring the container `{container.name}` back from your phone."
            wanted = self.questions.confirm("restart-action", reason, "Offer that, and other fixes?", suggested=True)
        if container and wanted and bridge.container != container.name:
            self.draft.set("bridge.container", container.name)
        if wanted is not None and wanted != bridge.remedies:
            self.draft.set("bridge.remedies", wanted)

    def plugin(self, home: Home) -> bool:
        if os.path.lexists(plugin_folder(home.given.path)):
            return bool(self.questions.resumed.get("plugin"))  # it may be there by half
        if not os.access(home.given.path, os.W_OK) and not self.questions.given["plugin"]:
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
