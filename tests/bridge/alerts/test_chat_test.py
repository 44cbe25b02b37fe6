"""The question about a quiet platform, and the test that answers it."""

import asyncio
from dataclasses import replace

import pytest

from bridge.alerts.chat_test import choose_test, run_test
from bridge.daemon.metrics import PLATFORM_DEAF
from bridge.demo.scenes import set_stage
from bridge.demo.show import demo_installation
from bridge.feeds.amend import amended
from bridge.screen.compose import compose
from bridge.settings import settings_from
from bridge.text.render import as_text
from exporter.base.clock import HOUR, SetClock
from exporter.base.errors import SetupError
from exporter.screen.document import text_of
from exporter.screen.snapshot import Facts, Row, Snapshot
from exporter.sources.turns.unanswered import ANSWERED, HEARD
from tests.support.alerting import NOON, Bench
from tests.support.phone import Phone
from tests.support.scraping import scrape_stage

QUESTION = "❔ Nothing has come in on Discord for 2d; usually it is at most 9h."


def scene(*names):
    return demo_installation("local", NOON, *names)


def test_one_silent_message_asks_and_nothing_follows_it():
    bench, quiet = Bench(), scene("platform_quiet")
    [asked] = bench.ticks(30, quiet, every=HOUR)
    assert asked.text.startswith("❔ Nothing has come in on Discord for 2d") and not asked.ring
    assert "hermes-bridge test-chat discord" in asked.text
    bench.restart()
    assert bench.ticks(3, quiet) + bench.ticks(3, scene()) == []
    assert len(bench.ticks(3, quiet)) == 1


@pytest.mark.parametrize("kind", ["platform_quiet", "telegram_quiet"])
def test_nothing_is_asked_while_a_dead_gateway_explains_the_silence(kind):
    [alert] = Bench().ticks(5, scene(kind, "gateway_down"))
    assert alert.text.startswith("🔴 Gateway") and "❔" not in alert.text


@pytest.mark.slow
def test_the_question_has_its_two_buttons_and_the_platform_loses_its_tick(telegram, tmp_path):
    with Phone(telegram, tmp_path) as phone:
        phone.installations = (demo_installation("local", phone.clock.now(), "platform_quiet"),)
        [asked] = phone.look_until(lambda: phone.said)
        assert (asked.top_line, asked.silent, list(asked.buttons)) == (QUESTION, True, ["Test it", "That is normal"])
        pinned = telegram.chat.pinned
        assert pinned.top_line.startswith("🟢") and "Discord ❔ quiet" in pinned.text and "✓ Discord" not in pinned.text
        assert phone.tap_for_reply(asked, "Test it").text.startswith("Write to the agent on Discord now")


@pytest.mark.parametrize(("kind", "label"), [("platform_quiet", "Discord"), ("telegram_quiet", "Telegram")])
def test_a_silence_that_is_normal_gives_the_tick_back(tmp_path, kind, label):
    quiet = Snapshot((scene(kind),), NOON)
    stage = set_stage(tmp_path, NOON, kind)
    stage.settings["severity"] = {kind: "ignore"}
    normal = Snapshot((scrape_stage(stage).installation,), NOON)
    assert [f"✓ {label}" in as_text(compose(each, settings_from({}))) for each in (quiet, normal)] == [False, True]


def test_the_bridge_serves_which_platform_is_deaf():
    bench = Bench()
    bench.ticks(1, scene("platform_deaf"))
    served = [each for each in bench.monitor.samples() if each.metric is PLATFORM_DEAF]
    assert sorted((*each.labels, each.value) for each in served) == [("local", "discord", 1), ("local", "telegram", 0)]


class Trial:
    """Each look is 30 seconds after the last."""

    def __init__(self, folder, heard=None, answered=None, unreadable=False):
        self.clock, self.folder, self.base = SetClock(NOON), folder, scene("platform_quiet")
        self.events, self.unreadable = {HEARD: heard, ANSWERED: answered}, unreadable

    def snapshot(self):
        now, [profile] = self.clock.now(), self.base.profiles
        rows = {
            metric.name: [Row({"platform": "discord"}, NOON + after)]
            for metric, after in self.events.items()
            if after is not None and NOON + after <= now
        }
        seen = replace(
            self.base, profiles=(replace(profile, facts=Facts({**profile.facts.by_name, **rows})),), scraped_at=now
        )
        seen = replace(seen, profiles=(), failure="no connection") if self.unreadable and now > NOON else seen
        return amended(Snapshot((seen,), now), {}, self.folder, may_store=True)

    async def look(self):
        self.clock.advance(30)
        return self.snapshot()

    def run(self):
        passed, text = asyncio.run(run_test(choose_test(self.snapshot()), self.look, self.folder, self.clock, 0))
        return passed, text_of(text)

    @property
    def is_deaf(self):
        return ("platform_deaf", "discord", "critical") in {
            (i.kind, i.subject, i.severity) for i in self.snapshot().issues
        }


@pytest.mark.parametrize(
    ("events", "result", "is_deaf"),
    [
        ({"heard": 1, "answered": 6}, (True, "✅ Discord: heard after 1s and answered after 6s."), False),
        ({"heard": 100}, (False, "🟡 Discord: heard after 1m, but not answered in 2 minutes."), False),
        ({"answered": 6}, (False, "🔴 Discord: nothing was heard in 2 minutes. Any message ends the alert."), True),
        ({"unreadable": True}, (False, "⚪ Discord: no verdict, since Hermes could not be read meanwhile."), False),
    ],
)
def test_only_a_silence_that_was_seen_is_deafness(tmp_path, events, result, is_deaf):
    trial = Trial(tmp_path, **events)
    assert trial.run() == result
    trial.unreadable = False
    assert trial.is_deaf == is_deaf


def test_deafness_ends_for_good_with_the_next_message(tmp_path):
    trial = Trial(tmp_path, heard=500)
    trial.run()
    assert trial.is_deaf and trial.snapshot().health == "critical"
    trial.clock.advance(500)
    assert not trial.is_deaf
    trial.events = {}  # the log was rotated away
    assert not trial.is_deaf


def test_the_platform_is_the_named_one_else_the_doubted_one_else_the_last_used():
    quiet, healthy, down = (Snapshot((scene(*it),), NOON) for it in (["platform_quiet"], [], ["gateway_down"]))
    assert [choose_test(*it).platform for it in ((quiet, "Telegram"), (quiet,), (healthy,))] == [
        "telegram",
        "discord",
        "telegram",
    ]
    with pytest.raises(SetupError, match="name one of `discord`, `telegram`"):
        choose_test(quiet, "slack")
    with pytest.raises(SetupError, match="Telegram is not connected"):
        choose_test(down)
