import asyncio
from contextlib import closing

import pytest

from bridge.demo.scenes import set_stage
from bridge.feeds.feed import open_feed
from bridge.feeds.text import parse_scrape
from bridge.screen.compose import compose
from bridge.settings import settings_from
from bridge.text.render import as_text
from exporter.base.clock import Clock
from exporter.base.state_folder import Role
from tests.support.exporters import served_scene
from tests.support.homes import STORES_NOW as NOW
from tests.support.loopback import Canned, Response
from tests.support.programs import free_port, run_bridge


def screen_from(url):
    settings = settings_from({"bridge": {"exporters": [url]}})
    return as_text(compose(asyncio.run(open_feed(settings, Role.ONE_SHOT, Clock()).snapshot()), settings))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Response(200, b"", "text/plain"), "the answer is empty"),
        (Response(200, "<!doctype html><p>PRIVATE-TEXT", "text/html"), "a web page"),
        (Response(200, "node_load1 0.5\n", "text/plain"), "not from a Hermes exporter"),
        (Response(200, b"\xff\xfe{PRIVATE-TEXT\n", "text/plain"), "not from a Hermes exporter"),
        (Response(502, "PRIVATE-TEXT", "text/plain"), "HTTP 502"),
        (Response(302, "", "text/plain", {"Location": "/elsewhere"}), "HTTP 302"),
        (Response(200, b"#" * (32 * 2**20 + 1), "text/plain"), "over the 32 MB limit"),
        (None, "connection dropped"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_answer_that_is_not_ours_gives_a_loud_screen(answer, cause):
    with Canned(answer) as server:
        text = screen_from(server.url)
    assert text.startswith("🔴 Critical") and cause in text and "PRIVATE" not in text and "✓" not in text


def test_a_password_in_the_url_is_not_shown():
    text = screen_from(f"http://me:hunter2@127.0.0.1:{free_port()}")
    assert "no connection" in text and "hunter2" not in text


def test_a_scrape_that_is_cut_off_anywhere_or_old_is_refused(tmp_path):
    body = set_stage(tmp_path, NOW).runner().scrape()
    assert parse_scrape("x", body, NOW).health == "healthy"
    assert parse_scrape("x", body, NOW + 3600).failure.startswith("its data is old")
    for length in (*range(0, len(body), len(body) // 20), len(body) - 5, len(body) - 1):
        assert parse_scrape("x", body[:length], NOW).health == "critical"


def test_when_the_exporter_dies_no_old_fact_stands_under_the_new_time(tmp_path, telegram):
    with served_scene(tmp_path) as exporter:
        assert run_bridge("once", "--exporter", f"http://{exporter.address}", env=telegram.env).returncode == 0
        assert telegram.chat.pinned.text.startswith("🟢")
    assert run_bridge("once", "--exporter", f"http://{exporter.address}", env=telegram.env).returncode == 0
    text = telegram.chat.pinned.text
    assert text.startswith("🔴") and "no connection" in text and "Last good data: " in text and "✓" not in text


def test_what_is_kept_from_the_last_scrape_changes_nothing_in_the_next(tmp_path):
    known = {}
    for number, scenes in enumerate(([], ["cron_failed"], ["gateway_down"], [])):
        with closing(set_stage(tmp_path / str(number), NOW, *scenes).runner()) as runner:
            body = runner.scrape()
        assert parse_scrape("x", body, NOW, known) == parse_scrape("x", body, NOW)
        assert len(known) == body.count(b"# HELP")
