"""An issue's words fit its case."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from bridge.screen.describe import advice, describe, general_hint
from exporter.model.issues import KINDS, Case
from exporter.screen.document import Style, line, text_of
from tests.support.alerting import Bench, home, issue

WORDING = {
    "title": "Card is stuck",
    "hint": "Open {name}, or run `hermes kanban --board {board} show {task}` and `hermes-bridge mute {id}`.",
    "recovery": "Card moves again",
    "by_reason": {"parked": Case("Card was parked", "Nothing to do.", planned=True)},
}
CARD = issue("kanban_gave_up", "farm/t_1", name="Dig")


@pytest.fixture(autouse=True)
def wording(monkeypatch):
    kind = KINDS[CARD.kind]
    monkeypatch.delitem(KINDS, kind.name)
    replace(kind, **WORDING)  # which declares it


def test_advice_names_the_profile_and_the_id():
    assert text_of(advice(replace(CARD, profile="work"))) == (
        "Open Dig, or run hermes -p work kanban --board farm show t_1 and hermes-bridge mute farm/t_1."
    )
    assert "-p" not in text_of(advice(replace(CARD, profile="default")))
    assert "--board BOARD show TASK" in general_hint(CARD.kind)


def test_outside_text_stays_one_argument_of_a_command():
    hint = advice(replace(CARD, subject="a b/`x`; hermes {id}", profile="work"))
    commands = [span.text for span in hint if span.style is Style.CODE]
    assert commands[0] == "hermes -p work kanban --board 'a b' show '`x`; hermes {id}'" and len(commands) == 2


def test_a_reason_can_have_words_of_its_own():
    parked = replace(CARD, reason="parked")
    assert (text_of(describe(parked)), advice(parked)) == ("Card was parked: Dig", line("Nothing to do."))


@pytest.mark.parametrize(
    ("subject", "name", "reason", "text"),
    [
        ("card", "", "stuck", "Card is stuck"),
        ("t_1", "card", "car", "Card is stuck: card (car)"),
        ("t_1", "Dig", "dig", "Card is stuck: Dig"),
    ],
)
def test_nothing_is_said_twice(subject, name, reason, text):
    assert text_of(describe(replace(CARD, subject=subject, name=name, reason=reason))) == text


def test_an_alert_says_whose_advice_it_gives_and_its_recovery_is_good_news():
    bench = Bench()
    [alert] = bench.ticks(2, home(CARD, replace(CARD, subject="farm/t_2", name="Sow")))
    assert "\n→ For Dig: Open Dig, or run hermes kanban --board farm show t_1" in alert.text
    assert bench.ticks(2, home(CARD))[0].text == "✅ Card moves again: Sow · after 2m"


def test_an_alert_goes_out_without_buttons_that_crash():
    bench = Bench()
    bench.monitor.outboxes[0].buttons = SimpleNamespace(attach=lambda *_: 1 / 0, sent=lambda *_: None)
    assert len(bench.ticks(3, home(CARD))) == 1


def test_what_history_knows_follows_the_time_and_its_bug_costs_no_alert():
    for history, known in ((lambda *_: [line("3rd time in 7 days")], True), (lambda *_: 1 / 0, False)):
        bench = Bench()
        bench.monitor.outboxes[0].history = history
        [alert] = bench.ticks(2, home(CARD))
        assert (alert.text.splitlines()[2] == "3rd time in 7 days") == known
