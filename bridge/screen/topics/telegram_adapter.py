"""The Telegram adapter's counters, which the plugin reports. They are part of the Telegram topic."""

from collections.abc import Iterator

from bridge.screen.topic import View, Wording
from bridge.text.document import Line, joined
from exporter.sources.telegram import adapter

ADAPTER_WORDING = {
    adapter.NO_SENDS: Wording(
        "Telegram sends are blocked",
        "The adapter refuses every send until polling works again, so no reply and no cron report leaves.",
        "Send `/restart`, which may still arrive. If not, check the network and that no other program polls this bot, "
        "then run `hermes gateway restart`.",
        recovery="Telegram sends are no longer blocked",
    ),
    adapter.STALLED: Wording(
        "Telegram polling has stalled",
        "The gateway may still say connected, but no message reaches the agent.",
        "Send `/restart` on another platform if you have one. If not, check that the machine reaches Telegram, then "
        "run `hermes gateway restart`.",
        recovery="Telegram polling has resumed",
    ),
}


def adapter_details(view: View) -> Iterator[Line]:
    polled, updated = map(view.facts.value, (adapter.POLL_PROGRESS, adapter.LAST_UPDATE))
    parts = (
        f"Hermes checked for new ones {view.ago(polled)}" if polled else None,
        f"last got one {view.ago(updated)}" if updated else None,
        "sends blocked" if view.facts.value(adapter.SEND_GATE_OPEN) == 0 else None,
    )
    if any(parts):
        yield joined(" · ", parts)
