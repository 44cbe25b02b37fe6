"""Random schedules, several channels. Once all is quiet, the last word on each issue is true, unless it is muted."""

import asyncio
import json
import random
from collections import Counter
from dataclasses import replace
from itertools import pairwise

import pytest

from bridge.alertmanager.webhook import parse_webhook
from bridge.alerts.mutes import acknowledge, mute, unmute
from bridge.alerts.targets import parse_target
from exporter.base.clock import HOUR, SetClock
from tests.support.alerting import NOON, Bench, Chat, home, issue, unreachable

pytestmark = pytest.mark.slow

ISSUES = {
    "Gateway": issue("gateway_down"),
    "alpha": issue("cron_failed", "alpha"),
    "bravo": issue("memory_over_limit", "bravo", "critical"),
}
RELAYED = {"Delta": "critical", "Echo": "warning"}
CRITICAL = {"Gateway", "bravo", "Delta"}
SEEDS = 40
CHANNELS = ("always", "critical", "fallback")
FLIPS = dict.fromkeys([*ISSUES, *RELAYED], 0.2) | dict.fromkeys(["chat", *CHANNELS], 0.12) | {"exporter": 0.08}


class World:
    def __init__(self, seed, folder):
        self.random, self.folder, self.on, self.reason = random.Random(seed), folder, set(), "killed"
        others = [Chat(SetClock(NOON), when, when) for when in CHANNELS]
        self.bench = Bench(folder=folder, others=others, after=self.random.choice(["0", "45", "150"]))
        self.ever = set()

    def advance(self):
        flipped = {thing for thing, chance in FLIPS.items() if self.random.random() < chance}
        self.on ^= flipped
        self.ever |= self.on
        now, luck = self.bench.clock.now(), self.random.random()
        if "Gateway" in flipped:
            self.reason = self.random.choice(["killed", "stopped", "failed to start"])
        for name in RELAYED:
            if name in flipped or (name in self.on and luck < 0.3):
                alert = {"labels": {"alertname": name, "severity": RELAYED[name]}}
                body = json.dumps({"alerts": [alert | {"status": "firing" if name in self.on else "resolved"}]})
                assert self.bench.monitor.inbox.accept(*parse_webhook(body.encode()), now)
        if luck < 0.08:
            target = self.random.choice(["all", "gateway_down", "cron_failed:ALPHA"])
            mute(self.folder, [parse_target(target)], self.random.choice([120, 600]), now)
        elif luck < 0.12:
            acknowledge(self.folder, self.installation().issues, now)
        elif luck < 0.2:
            self.bench.restart()
        for chat in self.bench.destinations:
            mishap = self.random.choice(["answer lost", "crash before", "crash after", *[None] * 15])
            chat.mishap = "down" if chat.name in self.on else mishap

    def installation(self):
        issues = ISSUES | {"Gateway": replace(ISSUES["Gateway"], reason=self.reason)}
        return unreachable() if "exporter" in self.on else home(*(issues[name] for name in issues if name in self.on))

    async def live(self):
        for _ in range(30):
            self.advance()
            await self.bench.tick(self.installation())
        self.on -= {"exporter"}
        unmute(self.folder, None, self.bench.clock.now())
        for chat in self.bench.destinations:
            chat.mishap = None
        for every in (60, 60, 60, 60, HOUR, 60):
            await self.bench.tick(self.installation(), every=every)


def words_on(name, chat):
    """Each heading that names the issue, with its message."""
    lines = ((line, alert) for alert in chat.alerts for line in alert.text.splitlines())
    return [(line, alert) for line, alert in lines if line[:1] in ("🔴", "🟡", "✅", "☑") and name in line]


def judge(world, chat, name):
    words = words_on(name, chat)
    believed = bool(words) and words[-1][0][0] in "🔴🟡"
    is_for_it = chat.when == "always" or (chat.when == "critical" and name in CRITICAL)
    assert name in world.ever or not words, "announced without having been there"
    assert name in world.on or not believed, "its end was lost"
    assert believed or not (name in world.on and is_for_it), "it stands, and the channel does not know"
    assert chat.when != "critical" or name in CRITICAL or not words, "a warning on a critical channel"
    if name == "Gateway" and believed and is_for_it and world.reason != "stopped":
        ends = [at for at, (line, _) in enumerate(words) if line[0] in "✅☑"]
        assert any(world.reason in line for line, _ in words[max(ends, default=0) :]), "its cause was never told"
    for (line, alert), (following, _) in pairwise(words):
        assert not (alert.answered and line[0] == following[0] == "✅" and name in ISSUES), "resolved twice"
    return len(words)


def test_the_last_word_on_each_issue_is_true_on_every_channel(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda _: None)  # thousands of saves, and no power cut
    tally = Counter()
    for seed in range(SEEDS):
        world = World(seed, tmp_path / str(seed))
        asyncio.run(world.live())
        world.bench.state.close()
        for chat in world.bench.destinations:
            for name in (*ISSUES, *RELAYED):
                try:
                    tally[chat.name] += judge(world, chat, name)
                except AssertionError as error:
                    error.add_note("\n".join((f"seed {seed}, {name} on {chat.name}", *map(repr, chat.alerts))))
                    raise
    assert tally["chat"] > tally["fallback"] > 100 and tally["always"] > tally["critical"] > 100, tally
