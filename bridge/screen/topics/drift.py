"""Whether the config is still the accepted one."""

from collections.abc import Iterator

from bridge.screen.topic import Check, Topic, View, Wording
from bridge.text import humanize
from bridge.text.document import Line, bracketed, joined, line, name
from exporter.sources import drift


def _count(view: View) -> str | None:
    changed, total = view.facts.value(drift.CHANGED), view.facts.value(drift.TOTAL)
    if changed is None:
        return None
    return f"{changed:,.0f} of {humanize.plural(total, 'key')}" if total else humanize.plural(changed, "key")


def _checks(view: View) -> Iterator[Check]:
    if view.profile.issues_of(drift.CONFIG_DRIFT):
        yield Check("Drift", "⚠️ differs from the baseline")
    elif view.facts.value(drift.CHANGED) == 0:
        yield Check("Drift")


def _details(view: View) -> Iterator[Line]:
    if count := _count(view):
        checked, accepted = view.facts.value(drift.CHECKED), view.facts.value(drift.ACCEPTED)
        sections = bracketed(*map(name, sorted(view.facts.by(drift.BY_SECTION, "section"))))
        yield joined(
            " · ",
            (
                line(f"{count} changed", sections)
                if view.facts.value(drift.CHANGED)
                else "config is as you accepted it",
                f"checked {view.ago(checked)}" if checked else None,
                f"since {view.at(accepted)}" if accepted else None,
            ),
        )


WORDING = {
    drift.CONFIG_DRIFT: Wording(
        "Config has changed",
        "Someone, an update or the agent itself changed `config.yaml` since it was last accepted.",
        "Ask the agent what changed in `config.yaml`. "
        "If the change is wanted, run `hermes-exporter baseline`, or update your own check.",
        lambda view, _: _count(view),
        recovery="Config is the accepted one again",
    )
}

TOPIC = Topic("drift", "Drift", WORDING, _details, _checks)
