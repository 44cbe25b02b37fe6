"""Random schedules of issues, darkness, outages and crashes, judged only by what arrives in the chat."""

import asyncio
import math
import random
from collections import Counter
from dataclasses import dataclass, field

import pytest

from bridge.channels.registry import open_channels
from exporter.base.clock import HOUR
from tests.support import telegram_faults as faults
from tests.support.alerting import Bench, home, issue, unreachable

pytestmark = pytest.mark.slow

ISSUES = {
    "alpha": issue("cron_failed", "alpha"),
    "bravo": issue("cron_failed", "bravo", "critical"),
    "charlie": issue("memory_over_limit", "charlie", "critical"),
}
TICKS = 24


@dataclass
class Story:
    """The truth about one issue, beside what the chat has read of it."""

    name: str
    ticks_needed: int
    sightings: int = 0
    absences: int = 0
    stands: bool = False
    episodes: int = 0
    mentioned_in: int = 0
    believed: bool = False
    answered: set = field(default_factory=set)

    def live(self, state):
        self.absences = self.absences + 1 if state == "gone" else 0
        # A bridge that cannot look goes by the clock, so it may need fewer sightings than ticks.
        self.sightings = 0 if state == "gone" else self.sightings + (state == "present" or self.sightings > 0)
        if state == "present" and self.sightings >= self.ticks_needed and not self.stands:
            self.stands, self.episodes = True, self.episodes + 1
        if self.absences >= self.ticks_needed:
            self.stands = False

    def read(self, line, state, *, ring, answered):
        opens = line[0] in "🔴🟡"
        assert self.episodes, "announced without having stood"
        stays = line.startswith("🔴 Still:") and self.episodes >= 3
        assert stays or (self.episodes, opens) not in self.answered, "repeated after an answer"
        assert opens or not self.stands, "called over while it stands"
        assert state == "gone" or not line.startswith("✅"), "resolved while it is present or its source is dark"
        assert ring or not line.startswith("🔴"), "critical, yet silent"
        if answered:
            self.answered.add((self.episodes, opens))
        self.believed, self.mentioned_in = opens, self.episodes


class World:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.after = self.random.choice([0, 45, 150])
        self.stories = [Story(name, max(2, 1 + math.ceil(self.after / 60))) for name in ISSUES]
        self.on = set()

    def advance(self, chances):
        self.on ^= {thing for thing, (start, end) in chances.items() if self.chance(end if thing in self.on else start)}

    def chance(self, probability):
        return self.random.random() < probability

    def state(self, name):
        if self.on & {"exporter", ISSUES[name].source}:
            return "dark"
        return "present" if name in self.on else "gone"

    def installation(self):
        present = [each for name, each in ISSUES.items() if self.state(name) == "present"]
        return unreachable() if "exporter" in self.on else home(*present, dark=self.on & {"cron", "memory"})


CHANCES = dict.fromkeys(ISSUES, (0.2, 0.25)) | dict.fromkeys(["cron", "memory", "exporter"], (0.05, 0.4))
CHANCES["outage"] = (0.12, 0.25)


async def follow(world, bench, tally):
    async def tick(every):
        states = {story.name: world.state(story.name) for story in world.stories}
        arrived = await bench.troubled_tick(world, every)
        assert len(arrived) <= 1, "more than one message in a tick"
        for story in world.stories:
            story.live(states[story.name])
            for text, ring, answered in arrived:
                for line in (line for line in text.splitlines() if story.name in line and line[0] != "→"):
                    story.read(line, states[story.name], ring=ring, answered=answered)
                    tally[line[0], answered] += 1
            if bench.could_send and story.stands and states[story.name] == "present":
                assert story.believed, f"{story.name} stands, and the chat does not know"

    for _ in range(TICKS):
        world.advance(CHANCES)
        await tick(60)
    world.on, world.chance = set(), lambda _: False
    for every in (60, 60, 60, 60, HOUR, HOUR):
        await tick(every)
    for story in world.stories:
        assert story.mentioned_in == story.episodes, f"{story.name} was lost"
        assert not story.believed, f"the end of {story.name} was lost"


class InMemory(Bench):
    async def troubled_tick(self, world, every):
        mishaps = ["flood", "answer lost", "crash before", "crash after"]
        self.chat.mishap = (
            "down" if "outage" in world.on else world.random.choice(mishaps) if world.chance(0.3) else None
        )
        self.could_send, before = self.chat.mishap is None, len(self.chat.alerts)
        if world.chance(0.1):
            self.restart()
        await self.tick(world.installation(), every=every)
        return [(alert.text, alert.ring, alert.answered) for alert in self.chat.alerts[before:]]


def test_no_alert_is_lost_repeated_after_an_answer_or_resolved_in_the_dark():
    async def run():
        for seed in range(2000):
            world = World(seed)
            try:
                await follow(world, bench := InMemory(after=str(world.after), remind_every="1d"), tally)
            except AssertionError as error:
                error.add_note("\n".join((f"seed {seed}", *map(repr, bench.chat.alerts))))
                raise

    tally = Counter()
    asyncio.run(run())
    assert all(tally[mark, answered] > 100 for mark in "🔴🟡✅☑" for answered in (True, False)), tally


class OverHttp(Bench):
    """The real Telegram destination, with its back-off, and a real state folder."""

    could_send = False

    def __init__(self, telegram, folder, **alerts):
        self.telegram, self._token_file = telegram, folder / "token"
        self._token_file.write_text(telegram.env["HERMES_BRIDGE_TELEGRAM_TOKEN"])
        account = {"chat_id": str(telegram.chat.id), "api_url": telegram.url, "token_file": str(self._token_file)}
        super().__init__(folder=folder, bridge={"telegram": account}, **alerts)

    def open_destinations(self):
        return open_channels(self.settings, self.state, self.clock)

    async def troubled_tick(self, world, every):
        self.telegram.recover()
        fault = faults.BAD_GATEWAY if "outage" in world.on else None
        if world.chance(0.3):
            fault = world.random.choice([faults.flood(90), faults.ANSWER_LOST, faults.DROPPED])
        if fault:
            self.telegram.fail(fault, "sendMessage")
        if world.chance(0.1):
            await self.monitor.close()
            self.restart()
        before = len(self.telegram.chat.messages)
        await self.tick(world.installation(), every=every)
        alerts = [each for each in self.telegram.chat.messages[before:] if "updated" not in each.top_line]
        return [(alert.text, not alert.silent, fault is None) for alert in alerts]


@pytest.mark.parametrize("seed", range(5))
def test_the_same_holds_through_the_bot_api_and_the_disk(seed, telegram, tmp_path):
    async def run():
        await follow(world, bench, tally)
        await bench.monitor.close()

    world, tally = World(seed), Counter()
    bench = OverHttp(telegram, tmp_path, after=str(world.after), remind_every="1d")
    asyncio.run(run())
    assert tally
