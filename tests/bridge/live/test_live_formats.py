import asyncio
import json
from types import SimpleNamespace

from bridge.live.formats import as_data, as_line, as_waybar
from bridge.live.sources import FromScrapes
from exporter.model.status import AgentState, Platform, Status, Turn, unknown
from exporter.screen.snapshot import Snapshot
from tests.support.alerting import home

NOW = 1_800_000_000.0


def busy(**turn):
    turn = Turn(id="a", platform="telegram", started_at=NOW - 12, **turn)
    platforms = (Platform(name="telegram", up=True),)
    return Status(state=AgentState.BUSY, since=NOW - 12, updated_at=NOW, turns=(turn,), platforms=platforms)


def test_the_line_has_state_tool_tokens_platforms_and_time():
    status = busy(tool="web_search", context_tokens=4500, context_limit=200_000)
    assert as_line(status) == "◐ busy │ web_search │ 4.5k/200k │ telegram ✓ │ 12s"


def test_unknown_says_why():
    assert as_line(unknown("exporter: no connection", NOW)) == "? unknown │ exporter: no connection"


def test_waybar_gets_one_line_of_json_with_no_markup_from_outside():
    text = as_waybar(busy(tool="<b>&\x1b\nx"))
    bar = json.loads(text)
    assert (bar["class"], bar["alt"], text.count("\n")) == ("busy", "busy", 0)
    assert "&lt;b&gt;&amp; x" in bar["text"]
    assert "<" not in bar["tooltip"]


def test_what_is_for_turn_cards_reaches_no_other_view():
    status = busy(discord_thread_id="9876543210", excerpt="private")
    shown = as_line(status) + as_waybar(status) + json.dumps(as_data(status))
    assert "private" not in shown
    assert "9876543210" not in shown


def test_a_fleet_through_prometheus_says_why_it_has_no_state():
    async def snapshot():
        return Snapshot((home(name="a"), home(name="b")), NOW)

    status = asyncio.run(FromScrapes(SimpleNamespace(snapshot=snapshot), 1).read())
    assert as_line(status) == "? unknown │ a fleet through Prometheus has no live state; use --exporter"
