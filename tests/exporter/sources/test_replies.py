import pytest

from bridge.demo.scenes import set_stage
from exporter.base.clock import HOUR
from exporter.sources.replies.demo import add_reply
from tests.support.homes import STORES_NOW as NOW
from tests.support.homes import copy_home
from tests.support.scraping import scrape_home, scrape_stage


@pytest.mark.parametrize("sample", ["gateway-0.19.0", "gateway-0.22.2"])
def test_a_real_ledger_has_seven_delivered_replies(sample, tmp_path):
    seen = scrape_home(copy_home(sample, tmp_path), now=NOW)
    assert seen.value("hermes_replies") == seen.value("hermes_replies", platform="telegram", state="delivered") == 7
    assert seen.issues("replies") == set()


def test_a_home_that_never_replied_has_nothing_to_judge(tmp_path):
    assert scrape_home(copy_home("stores-0.19.0", tmp_path), now=NOW).source("replies").state == "unsupported"


@pytest.mark.parametrize(
    ("replies", "lost"),
    [
        ({"failed": 23}, True),
        ({"abandoned": 1}, True),
        ({"failed": 25}, False),
        ({"failed": 2, "delivered": 1}, False),
        ({"delivered": 2, "failed": 1}, True),
        ({"failed": 2, "pending": 1}, True),
        ({"attempting": 0}, False),
    ],
)
def test_a_reply_is_lost_until_another_arrives_on_its_platform(tmp_path, replies, lost):
    stage = set_stage(tmp_path, NOW)
    for state, hours_ago in replies.items():
        add_reply(stage, state, hours_ago * HOUR, "discord")
    assert scrape_stage(stage).issues() == ({("reply_lost", "discord")} if lost else set())


@pytest.mark.parametrize(("state", "seconds_ago"), [("PRIVATE-TEXT", 5), (None, 5), ("delivered", -9 * HOUR)])
def test_a_record_that_makes_no_sense_is_unknown(tmp_path, state, seconds_ago):
    stage = set_stage(tmp_path, NOW)
    add_reply(stage, state, seconds_ago)
    seen = scrape_stage(stage)
    assert seen.source("replies").state == "unknown"
    assert "PRIVATE" not in seen.text
