import asyncio

import pytest
from msgspec.structs import replace

from bridge.channels.discord.api import BLUE, GREEN, GREY, RED, YELLOW
from bridge.channels.discord.cards import Cards, open_cards
from bridge.channels.discord.settings import DiscordSettings, find_bot_token
from bridge.settings import settings_from
from exporter.base.errors import SetupError
from exporter.base.state_folder import Role, StateFolder
from exporter.model.status import AgentState, Outcome, Status, Turn
from tests.support.discord import BOT_TOKEN, THREAD

START = 1798200000
TURN = Turn(id="one", platform="discord", started_at=START, step=1, discord_thread_id=THREAD)
DONE = replace(TURN, outcome=Outcome.COMPLETED, ended_at=START + 75)


class Bridge:
    def __init__(self, discord, folder, clock, token=BOT_TOKEN, **card):
        tree = {"bridge": {"discord": {"api_url": f"{discord.url}/api/v10", "card": card}}}
        self._settings, self._token = settings_from(tree).bridge.of(DiscordSettings), token
        self.folder, self.clock = folder, clock
        self.restart()

    def restart(self):
        with StateFolder(self.folder, "bridge", Role.DAEMON) as state:
            self.cards = Cards(self._settings, self._token, state, self.clock)

    def see(self, *turns, after=2, readable=True, problem=None):
        self.clock.advance(after)
        running, ended = (tuple(turn for turn in turns if bool(turn.outcome) == over) for over in (False, True))
        status = Status(state=AgentState.BUSY, updated_at=self.clock.now(), turns=running, ended=ended, problem=problem)
        asyncio.run(self.cards.update(status if readable else None))


@pytest.fixture
def bridge(discord, tmp_path, clock):
    return Bridge(discord, tmp_path, clock)


def colours_of(discord):
    (message,) = discord.messages
    return [version["embeds"][0]["color"] for version in message.versions]


def test_a_card_follows_its_turn_and_is_edited_only_when_it_changes(bridge, discord):
    for turn in (TURN, TURN, replace(TURN, waiting_for="approval"), replace(TURN, tool="web_search"), DONE, DONE):
        bridge.see(turn)
    assert colours_of(discord) == [BLUE, YELLOW, BLUE, GREEN]
    message = discord.messages[0]
    assert (message.channel, message.silent) == (THREAD, True)
    assert {each["name"]: each["value"] for each in message.embed["fields"]} == {
        "Status": "✅ Done",
        "Step": "1",
        "Elapsed": "1m",
    }


@pytest.mark.parametrize("outcome", [Outcome.FAILED, Outcome.INTERRUPTED, Outcome.LOST])
def test_any_other_ending_is_red_also_across_a_restart(bridge, discord, outcome):
    bridge.see(TURN)
    bridge.restart()
    bridge.see(replace(DONE, outcome=outcome))
    assert colours_of(discord) == [BLUE, RED]


def test_a_turn_that_vanished_while_the_bridge_was_away_ends_red(bridge, discord):
    bridge.see(TURN)
    bridge.restart()
    bridge.see(after=3600)
    bridge.see(after=6)
    assert colours_of(discord) == [BLUE, RED]


@pytest.mark.parametrize("dark", [{"readable": False}, {"problem": "exporter: timed out"}])
def test_out_of_sight_a_card_goes_grey_then_red_and_is_put_right_later(bridge, discord, dark):
    bridge.see(TURN)
    for seconds in (2, 20, 600):
        bridge.see(after=seconds, **dark)
    bridge.see(DONE)
    assert colours_of(discord) == [BLUE, GREY, RED, GREEN]


def test_a_stopping_bridge_leaves_no_card_looking_live(bridge, discord, clock):
    bridge.see(TURN)
    clock.advance(2)
    asyncio.run(bridge.cards.close())
    bridge.restart()
    bridge.see(DONE)
    assert colours_of(discord) == [BLUE, GREY, GREEN]


def test_a_create_whose_answer_was_lost_makes_no_second_card(bridge, discord):
    discord.drop_next_answer = True
    bridge.see(TURN)
    bridge.restart()
    bridge.see(DONE)
    bridge.see(DONE)
    assert colours_of(discord) == [BLUE, GREEN]


def test_the_ending_arrives_after_an_outage_longer_than_the_turn_is_listed(bridge, discord):
    bridge.see(TURN)
    with discord.outage():
        bridge.see(DONE)
        bridge.see(after=7200)
    bridge.see(after=60)
    assert colours_of(discord) == [BLUE, GREEN]


def test_a_short_turn_gets_its_card_once_and_older_or_foreign_turns_none(bridge, discord):
    old = replace(DONE, id="old", ended_at=START - 5)
    foreign = [replace(TURN, id=str(thread), discord_thread_id=thread) for thread in (None, "../x")]
    bridge.see(old, *foreign)
    for _ in range(3):
        bridge.see(old, DONE, *foreign)
        bridge.restart()
    assert colours_of(discord) == [GREEN]


def test_a_hectic_thread_stays_within_the_rate_limit_and_starves_no_card(bridge, discord):
    for step in range(60):
        bridge.see(replace(TURN, step=step), replace(TURN, id="two", step=step), after=0.25)
    assert [len(message.versions) for message in discord.messages] == [5, 5]


def test_a_429_is_obeyed(bridge, discord):
    discord.fail(429, retry_after=30)
    for _ in range(15):
        bridge.see(TURN)
    assert len(discord.requests) == 1
    bridge.see(TURN)
    assert len(discord.messages) == 1


def test_a_deleted_card_is_made_again_only_once(bridge, discord):
    for step in range(8):
        bridge.see(replace(TURN, step=step))
        discord.messages[-1].deleted = True
    assert (len(discord.messages), len(discord.requests)) == (2, 4)


def test_a_thread_that_refuses_is_left_alone_and_others_go_on(bridge, discord, caplog):
    discord.fail(403, 50001)
    bridge.see(TURN)
    bridge.see(DONE, replace(TURN, id="two", discord_thread_id="5"))
    assert [message.channel for message in discord.messages] == ["5"]
    assert "rights are missing" in caplog.text and THREAD not in caplog.text


def test_a_refused_token_is_tried_once(discord, tmp_path, clock):
    bridge = Bridge(discord, tmp_path, clock, token="wrong")
    bridge.see(TURN)
    bridge.see(TURN, replace(TURN, id="two", discord_thread_id="5"), after=900)
    assert len(discord.requests) == 1


def test_the_look_can_be_set_and_the_excerpt_is_shown_but_never_stored(discord, tmp_path, clock):
    bridge = Bridge(discord, tmp_path, clock, title="Ada", fields="model, tokens, tools", colours={"busy": "#010203"})
    facts = {"model": "m_1", "context_tokens": 4500, "context_limit": 200000, "tools": ("*" * 120,) * 40}
    bridge.see(replace(TURN, excerpt="@everyone zebra", **facts))
    embed = discord.messages[0].embed
    assert (embed["title"], embed["color"], embed["description"]) == ("Ada", 0x010203, "@\u2060everyone zebra")
    assert [each["value"] for each in embed["fields"][:2]] == ["m\\_1", "4,500 of 200,000"]
    assert "zebra" not in (tmp_path / "discord-cards.json").read_text()


def test_old_cards_are_forgotten(bridge, tmp_path):
    bridge.see(DONE)
    bridge.see(after=3700)
    assert THREAD not in (tmp_path / "discord-cards.json").read_text()


def test_the_agents_token_is_taken_only_by_opt_in(tmp_path, clock):
    (tmp_path / ".env").write_text("DISCORD_BOT_TOKEN=agents.own\n")
    state = StateFolder(None, "bridge", Role.DAEMON)

    def settings(**discord):
        return settings_from({"exporter": {"home": tmp_path}, "bridge": {"discord": discord}})

    assert open_cards(settings(), state, clock) is None
    with pytest.raises(SetupError, match="HERMES_BRIDGE_DISCORD_TOKEN"):
        open_cards(settings(turn_cards=True), state, clock)
    assert find_bot_token(settings(use_hermes_bot=True), {}) == "agents.own"
