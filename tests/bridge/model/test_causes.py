from graphlib import TopologicalSorter

import pytest

from bridge.model.causes import causes_of, events_of
from exporter.model.issues import KINDS
from tests.support.alerting import home, issue


def test_every_cause_is_a_kind_and_none_explains_itself():
    graph = {kind: causes_of(kind) for kind in KINDS}
    assert {cause for kind in KINDS.values() for cause in kind.under} <= KINDS.keys()
    TopologicalSorter(graph).prepare()


@pytest.mark.parametrize(
    ("issues", "events"),
    [
        ([("turns_failing",), ("provider_failing", "custom")], ["provider_failing"]),
        ([("turns_failing",), ("login_dead", "nous", "critical")], ["login_dead"]),
        ([("turns_failing",), ("login_dead", "spare")], ["login_dead", "turns_failing"]),
        (
            [("turns_failing",), ("provider_failing", "g"), ("gemini_daily_limit", "g")],
            ["gemini_daily_limit"],
        ),
        ([("turns_failing",), ("gateway_frozen",)], ["gateway_frozen"]),
        ([("fallback_in_use", "a"), ("provider_failing", "a")], ["provider_failing"]),
        ([("fallback_in_use", "a"), ("provider_failing", "b")], ["fallback_in_use", "provider_failing"]),
        ([("telegram_quiet",), ("owner_blocked", "telegram")], ["owner_blocked"]),
    ],
)
def test_a_consequence_folds_under_its_deepest_cause(issues, events):
    found = events_of(home(*(issue(*each) for each in issues)))
    assert sorted(event.issue.kind for event in found) == events
    assert sum(1 + len(event.consequences) for event in found) == len(issues)
