from graphlib import TopologicalSorter

import pytest

from bridge.model.causes import events_of
from exporter.model.issues import KINDS
from tests.support.alerting import home, issue


def test_every_cause_is_a_kind_and_none_explains_itself():
    graph = {kind: KINDS[kind].under for kind in KINDS}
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
        ([("telegram_quiet", "", "warning"), ("owner_blocked", "telegram")], ["owner_blocked"]),
        ([("platform_down", "slack"), ("platform_missing", "slack")], ["platform_missing"]),
        ([("turns_failing",), ("config_invalid",), ("file_unreadable", "config.yaml")], ["file_unreadable"]),
        ([("cron_overdue", "job"), ("file_unreadable", "cron/jobs.json")], ["file_unreadable"]),
        ([("cron_overdue", "job"), ("file_unreadable", "auth.json")], ["cron_overdue", "file_unreadable"]),
        ([("turns_failing",), ("file_unreadable", "cron/jobs.json")], ["file_unreadable", "turns_failing"]),
    ],
)
def test_a_consequence_folds_under_its_deepest_cause(issues, events):
    found = events_of(home(*(issue(*each) for each in issues)))
    assert sorted(event.issue.kind for event in found) == events
    assert sum(1 + len(event.consequences) for event in found) == len(issues)


@pytest.mark.parametrize(("reason", "events"), [("syntax", 1), ("timezone", 2)])
def test_a_config_explains_failing_turns_unless_only_its_zone_is_wrong(reason, events):
    assert len(events_of(home(issue("config_invalid", reason=reason), issue("turns_failing")))) == events
