"""The Telegram adapter's counters, which the plugin reports. They are part of the Telegram topic."""

from collections.abc import Iterator

from bridge.screen.topic import View, Wording
from bridge.text.document import Line, joined
from exporter.sources.telegram import adapter

ADAPTER_WORDING = {
    adapter.NO_SENDS: Wording(
        "Telegram sends are blocked",
        "The adapter refuses every send until polling works again, so no reply and no cron report leaves.",
        "Check the network and that no other program polls this bot, then run `hermes gateway restart`.",
    ),
    adapter.STALLED: Wording(
        "Telegram polling has stalled",
        "The gateway may still say connected, but no message reaches the agent.",
        "Check that this machine reaches the Bot API, then run `hermes gateway restart`.",
    ),
}


def adapter_details(view: View) -> Iterator[Line]:
    polled, updated = map(view.facts.value, (adapter.POLL_PROGRESS, adapter.LAST_UPDATE))
    parts = (
        f"last poll {view.ago(polled)}" if polled else None,
        f"last update {view.ago(updated)}" if updated else None,
        "sends blocked" if view.facts.value(adapter.SEND_GATE_OPEN) == 0 else None,
    )
    if any(parts):
        yield joined(" · ", parts)
