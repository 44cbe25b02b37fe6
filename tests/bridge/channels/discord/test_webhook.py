import asyncio
import re

import pytest

from bridge.channels.discord.api import GREEN, GREY, RED, YELLOW
from bridge.channels.interface import Confirmed, Failed
from bridge.channels.registry import open_channels
from bridge.settings import settings_from
from exporter.base.errors import SetupError
from exporter.base.state_folder import Role, StateFolder
from exporter.model.issues import Health
from exporter.screen.document import Document, Span, Style, line, name
from tests.support.discord import THREAD, WEBHOOK_ID, WEBHOOK_TOKEN
from tests.support.loopback import Canned, Response

ALERT = Document((line("Gateway is down"),))


class Bridge:
    def __init__(self, url, folder, clock):
        self.folder, self.clock = folder, clock
        self.restart(url)

    def restart(self, url=None):
        if url:
            (self.folder / "webhook").write_text(f"{url}\r\n")
        settings = settings_from({"bridge": {"discord": {"webhook_url_file": self.folder / "webhook"}}})
        with StateFolder(self.folder / "state", "bridge", Role.DAEMON) as state:
            [self.channel] = open_channels(settings, state, self.clock)

    def show(self, *lines, health=Health.HEALTHY, folds=(), after=60, final=False):
        self.clock.advance(after)

        def compose(notes):
            return Document((line("Top"), *notes.banner, *lines), folds, health)

        return asyncio.run(self.channel.show(compose, final=final))

    def alert(self, message=ALERT, ring=True):
        return asyncio.run(self.channel.alert(message, ring=ring))


@pytest.fixture
def bridge(discord, tmp_path, clock):
    return Bridge(discord.webhook_url, tmp_path, clock)


def test_one_silent_embed_is_edited_across_restarts_and_coloured_by_status(bridge, discord):
    for health in Health:
        assert isinstance(bridge.show(health=health), Confirmed)
        bridge.restart()
    (message,) = discord.messages
    shown = [version["embeds"][0]["color"] for version in message.versions]
    assert shown == [RED, YELLOW, GREY, GREEN]
    assert message.silent
    assert bridge.channel.last_confirmed_at == bridge.clock.now()
    stored = (bridge.folder / "state/discord.json").read_text()
    assert WEBHOOK_TOKEN not in stored and WEBHOOK_ID not in stored


def test_a_deleted_embed_is_made_again_once_and_says_so(bridge, discord):
    bridge.show()
    discord.messages[0].deleted = True
    bridge.show()
    assert "was deleted" in discord.standing[0].text
    bridge.show()
    assert len(discord.messages) == 2 and "was deleted" not in discord.standing[0].text


def test_the_last_screen_makes_no_message_and_is_no_confirmation(bridge, discord):
    assert isinstance(bridge.show(final=True), Failed) and not discord.requests
    bridge.show()
    assert isinstance(bridge.show(final=True), Confirmed)
    assert bridge.channel.last_confirmed_at == bridge.clock.now() - 60


def test_a_deleted_webhook_is_never_called_again_and_the_error_says_what_to_do(bridge, discord, caplog):
    bridge.show()
    discord.webhook_deleted = True
    outcomes = [bridge.show(), bridge.show(after=86400)]
    assert caplog.text.count("webhook was deleted") == 1
    bridge.restart()
    outcomes += [bridge.show(), bridge.alert()]
    assert {outcome.cause for outcome in outcomes} == {"webhook_gone"}
    assert "webhook_url_file" in outcomes[0].advice
    assert len(discord.requests) == 2


def test_another_place_starts_anew_and_a_thread_is_named_in_every_call(bridge, discord):
    bridge.show()
    bridge.restart(f"{discord.webhook_url}/?thread_id={THREAD}&wait=false")
    bridge.show()
    bridge.show()
    assert [(each.channel, len(each.versions)) for each in discord.messages] == [("main", 1), (THREAD, 2)]


def test_a_429_holds_every_call_even_after_a_restart(bridge, discord):
    discord.fail(429, retry_after=90.5)
    assert bridge.show().cause == "flood"
    bridge.restart()
    assert bridge.show(after=90).cause == bridge.alert().cause == "flood"
    assert len(discord.requests) == 1
    assert isinstance(bridge.show(after=1), Confirmed)


def test_a_spent_bucket_is_waited_out_before_discord_has_to_refuse(bridge, discord):
    assert [isinstance(bridge.alert(), Confirmed) for _ in range(7)] == [True] * 5 + [False] * 2
    assert isinstance(bridge.show(after=2.1), Confirmed)


def test_the_limit_on_old_messages_makes_no_new_one_and_spares_alerts(bridge, discord):
    bridge.show()
    discord.fail(429, 30046, retry_after=100)
    assert bridge.show().cause == bridge.show().cause == "edit_limit"
    assert isinstance(bridge.alert(), Confirmed) and isinstance(bridge.show(), Confirmed)
    assert [len(message.versions) for message in discord.messages] == [2, 1]


@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [(401, 50027, "bad_token"), (404, 10003, "channel_gone"), (400, 50083, "thread_closed"), (403, 50013, "shut_out")],
)
def test_what_needs_a_person_is_retried_slowly_and_keeps_the_message(bridge, discord, status, code, cause):
    bridge.show()
    discord.fail(status, code)
    assert [getattr(bridge.show(), "cause", None) for _ in range(6)] == [cause] * 5 + [None]
    assert (len(discord.requests), len(discord.messages)) == (3, 1)


def test_unanswered_sends_back_off_and_a_refused_connection_sent_nothing(bridge, discord):
    with discord.outage():
        assert not bridge.show().maybe_sent
    for _ in range(16):
        discord.drop_next_answer = True
        bridge.show()
    assert len(discord.messages) == 5  # at ticks 1, 2, 4, 8 and 16


@pytest.mark.parametrize(
    "response",
    [Response(200, "<html>"), Response(200, {"id": "../x"}), Response(204), Response(302), Response(404, "PRIVATE")],
)
def test_an_answer_that_is_not_discords_confirms_nothing(tmp_path, clock, response):
    with Canned(response) as page:
        assert Bridge(f"{page.url}/api/webhooks/1/x", tmp_path, clock).show().cause == "bad_answer"


def test_only_urgent_alerts_ring(bridge, discord):
    bridge.alert(ring=True)
    bridge.alert(ring=False)
    assert [message.silent for message in discord.messages] == [False, True]


def test_a_name_pings_nobody_and_makes_no_markup_or_link(bridge, discord):
    hostile = line(name("# @everyone <@&12> **b** [x](https://a.example) discord.gg/x `c` ||s|| \\"))
    bridge.show(hostile)
    bridge.alert(Document((hostile,)))
    assert len(discord.messages) == 2 and discord.pings == []
    for message in discord.messages:
        unescaped = re.sub(r"\\.", "", message.text)
        assert not re.search(r"@everyone|://|discord\.gg|[#*<>`|\[\]\\]", unescaped), message.text


def test_the_time_ages_by_itself(bridge, discord):
    bridge.show(line(Span("Dec 25 12:00 UTC", Style.TIME, 1798200000)))
    assert "Dec 25 12:00 UTC (<t:1798200000:R>)" in discord.messages[0].text


def test_a_huge_screen_and_alert_fit_and_say_what_was_left_out(bridge, discord):
    lines = tuple(line(name("😀*_" * 20)) for _ in range(300))
    bridge.show(folds=((lines,), (lines,)))
    bridge.alert(Document(lines))
    assert ["more lines left out" in message.text for message in discord.messages] == [True, True]


@pytest.mark.parametrize("typed", ["secret-word", "https://discord.com/channels/1/secret-word", "http://[secret-word"])
def test_what_is_no_webhook_url_is_refused_without_being_shown(tmp_path, clock, typed):
    with pytest.raises(SetupError, match="webhook_url_file") as refusal:
        Bridge(typed, tmp_path, clock)
    assert "secret-word" not in str(refusal.value)


@pytest.mark.parametrize("version", ["", "/v6", "/v10"])
def test_a_rate_limit_is_waited_out_in_seconds_whatever_version_the_url_names(bridge, discord, version):
    bridge.restart(discord.webhook_url.replace("/api", f"/api{version}"))
    discord.fail(429, retry_after=30)
    assert [type(bridge.show()) for _ in range(2)] == [Failed, Confirmed]


def test_a_picture_is_attached_and_one_that_is_refused_costs_only_the_picture(bridge, discord):
    report = Document(ALERT.lines, picture=b"\x89PNG\r\n")
    bridge.alert(report)
    discord.fail(403, 50013)
    bridge.alert(report)
    assert [each.versions[0].get("files") for each in discord.messages] == [{"chart.png": report.picture}, None]
    assert [each.text for each in discord.messages] == ["Gateway is down"] * 2
