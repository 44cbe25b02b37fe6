"""Whatever an exporter answers, the screen and the alerts are built and Telegram accepts them."""

import random
from dataclasses import replace

import pytest

from bridge.alerts.ledger import Entry
from bridge.alerts.message import alert_message
from bridge.alerts.notifications import Change, Notification
from bridge.demo.scenes import set_stage
from bridge.feeds.assemble import assemble
from bridge.model.observation import Observation
from bridge.reports.status import status_report
from bridge.screen.compose import compose
from bridge.screen.topics import all_topics
from bridge.settings import settings_from
from bridge.text.render import as_html, as_plain, as_text
from exporter.model.issues import KINDS
from exporter.screen.snapshot import Snapshot
from tests.support.alerting import Bench, home, issue
from tests.support.homes import STORES_NOW as NOW
from tests.support.scraping import scrape_stage
from tests.support.telegram_html import check_html, check_plain

pytestmark = pytest.mark.slow

SETTINGS = settings_from({"timezone": "Pacific/Kiritimati", "bridge": {"screen": {"jobs": True}}})
TEXTS = [
    *("", " ", "<b>", "</blockquote>", "&amp;", "`", "\ud800", "\u202e\x00", "a\nb", "🧨" * 300, "x" * 5000),
    *("@ops", "/new", "#tag", "$USD", "run.py", "a@b.co", "tg://x", "10.0.0.1", "4111 1111 1111 1111", "py", "."),
]
VALUES = [0, 1, -1, 0.5, 1e9, 1e29, -1e29, 1e308, float("nan"), float("inf"), NOW - 1e6, NOW + 1e6]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """A real scrape with every fact in it, and an issue of every kind."""
    installation = scrape_stage(set_stage(tmp_path_factory.mktemp("home"), NOW, "cron_failed")).installation
    real = [
        (name, dict(row.labels), row.value)
        for facts in (installation.facts, installation.profiles[0].facts)
        for name, rows in facts.by_name.items()
        for row in rows
    ]
    for kind in KINDS.values():
        which = {"profile": "default", "kind": kind.name, "subject": "s"}
        real.append(("hermes_issue", which | {"source": kind.source, "severity": kind.severity}, 1))
        real.append(("hermes_issue_info", which | {"name": "n", "reason": "r"}, 1))
        real.append(("hermes_issue_start_timestamp_seconds", which, NOW - 500))
    return real


def mutated(samples, chance):
    rate, lost = chance.choice([0.01, 0.1, 0.5]), chance.choice([0, 0.1, 0.7])
    for name, labels, value in samples:
        if name in ("hermes_exporter_scrape_timestamp_seconds", "hermes_health"):
            yield name, labels, value
        elif chance.random() >= lost:
            for _ in range(40 if chance.random() < 0.005 else 1):
                odd = {key: chance.choice(TEXTS) for key in labels if key != "profile" and chance.random() < rate}
                yield name, labels | odd, chance.choice(VALUES) if chance.random() < rate else value


@pytest.mark.parametrize("seed", range(10))
def test_any_snapshot_renders_to_a_message_that_telegram_accepts(samples, seed, caplog):
    chance = random.Random(seed)
    for _ in range(12):
        installation = assemble("local", mutated(samples, chance), NOW)
        shape = chance.choice(["one", "one", "profiles", "fleet"])
        names = chance.sample(TEXTS, 4)
        installations = (installation,)
        if shape == "profiles":
            installations = (
                replace(
                    installation, profiles=(*installation.profiles, replace(installation.profiles[0], name=names[0]))
                ),
            )
        elif shape == "fleet":
            installations = tuple(
                replace(installation, name=name, failure=chance.choice([None, name])) for name in names
            )
        snapshot = Snapshot(installations, NOW)
        screen, observation = compose(snapshot, SETTINGS), Observation(snapshot)
        present = list(observation.present.values())
        due = [
            Notification(chance.choice(list(Change)), Entry(each.issue, each.consequences, began_at=each.issue.since))
            for each in chance.sample(present, min(len(present), chance.choice([1, 5, 100])))
        ]
        alert = alert_message(due, observation, NOW, SETTINGS) if due else screen
        assert check_html(as_html(alert)).tappable == check_plain(as_plain(alert)).tappable == [], as_text(alert)
        assert not caplog.records, caplog.text
        for shown in (check_html(as_html(screen)), check_plain(as_plain(screen))):
            assert shown.tappable == [] and shown.text[0] in "🟡🔴", shown.text


def crash(*_):
    raise KeyError("a bug")


@pytest.mark.parametrize("hook", ["details", "checks", "summary", "footer", "merge"])
def test_a_topic_that_crashes_costs_only_its_own_words(samples, hook, monkeypatch):
    monkeypatch.setitem(all_topics(), "cron", replace(all_topics()["cron"], **{hook: crash}))
    screen = as_text(compose(Snapshot((assemble("local", samples, NOW),), NOW), SETTINGS))
    assert "Cron run failed" in screen and "Quota used" in screen and "✓ Cron" not in screen, screen
    assert ("could not be shown" in screen) == (hook in ("details", "checks", "summary")), screen


def test_an_issue_whose_wording_crashes_still_goes_out_everywhere(monkeypatch):
    monkeypatch.setitem(all_topics()["cron"].figures, KINDS["cron_failed"], crash)
    broken = home(issue("cron_failed", "a1", name="sync", reason="timeout"), issue("disk_low"))
    [alert] = Bench().ticks(2, broken)
    snapshot = Snapshot((broken,), NOW)
    for text in (alert.text, as_text(compose(snapshot, SETTINGS)), str(status_report(snapshot, SETTINGS))):
        assert "Cron run failed: sync (timeout)" in text and "Disk" in text, text
