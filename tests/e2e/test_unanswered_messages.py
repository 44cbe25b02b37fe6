"""A real gateway that leaves a message unanswered, or answers slowly: the screen, one alert and its recovery."""

from contextlib import closing

import pytest

from exporter.base.clock import DAY, MINUTE
from tests.support.gateway_engine import FORK, both_engines
from tests.support.model import REPLY
from tests.support.owner import CANARY, LATER, Owner

pytestmark = both_engines

UNANSWERED = ("message_unanswered", "telegram")
# A bug between the gateway and its adapter, which loses the answer and logs nothing.
LOSER = """
import os, pathlib

def lose(gateway, **_):
    real = type(gateway)._handle_message_with_agent
    async def losing(*args, **kwargs):
        is_lost = pathlib.Path(os.environ["HERMES_HOME"], "lose").exists()
        answer = await real(gateway, *args, **kwargs)
        return None if is_lost else answer
    gateway._handle_message_with_agent = losing

def register(ctx):
    ctx.register_hook("pre_gateway_dispatch", lose)
"""


@pytest.fixture(scope="module")
def gateway(make_gateway):
    config = {"plugins": {"enabled": ["later", "loser"]}, "display": {"busy_input_mode": "queue"}}
    config |= {"platform_toolsets": {"telegram": ["terminal", "clarify"]}, "telegram": {"require_mention": False}}
    gateway = make_gateway(config=config)
    gateway.add_plugin("later", LATER)
    gateway.add_plugin("loser", LOSER)
    gateway.start()
    for days in (4, 3, 2, 1, 0):
        gateway.ask(f"/later {-days * DAY}", expect="moved")
        gateway.ask(CANARY)
    return gateway


@pytest.fixture
def owner(gateway):
    with closing(Owner(gateway, log_timezone="UTC", gateway={"frozen_after": "1d"})) as owner:  # it beats in real time
        yield owner


def logged(gateway, text):
    return (gateway.home / "logs" / "agent.log").read_text().count(text)


def say_until_logged(gateway, message, text, groups=()):
    before = logged(gateway, text)
    for group in groups:
        gateway.telegram.receive(message, chat={"id": -group, "type": "supergroup", "title": CANARY})
    if not groups:
        gateway.say(message)
    gateway.wait_for(lambda: logged(gateway, text) >= before + max(1, len(groups)), text)


def wait_until_idle(gateway):
    gateway.wait_for(lambda: gateway.state().get("active_agents") == 0, "the end of the turn")


def test_a_model_that_never_answers_is_one_alert_until_it_does(gateway, owner):
    with gateway.model.held():
        say_until_logged(gateway, CANARY, "conversation turn")
        owner.clock.ahead = 8 * MINUTE
        owner.is_left_alone()
        owner.clock.ahead = 11 * MINUTE
        alert = owner.is_alerted(UNANSWERED)
    assert alert.startswith("🟡 A message got no answer: telegram (the turn hangs)") and "/stop" in alert
    assert "A message got no answer" in owner.seen.screen
    assert "No message is waiting" in owner.is_relieved()
    wait_until_idle(gateway)


def test_two_answers_that_are_never_sent_are_one_critical_alert(gateway, owner):
    (gateway.home / "lose").touch()
    for _ in range(2):
        say_until_logged(gateway, CANARY, "response ready")
        wait_until_idle(gateway)
    (gateway.home / "lose").unlink()
    owner.is_left_alone()
    owner.clock.ahead = 11 * MINUTE
    alert = owner.is_alerted(UNANSWERED)
    assert alert.startswith("🔴 A message got no answer: telegram (the answer was not sent, 2 messages)")
    gateway.ask("hello")
    owner.is_relieved()


def test_a_chat_that_fails_is_one_alert_while_another_works(gateway, owner):
    gateway.model.fail, gateway.model.only = (400, CANARY), lambda params: "POISON" in str(params["messages"])
    for _ in range(2):
        say_until_logged(gateway, "POISON", "Sending response", groups=[1])
        gateway.ask("hello")
    gateway.model.fail = None
    owner.clock.ahead = 11 * MINUTE
    assert "Chat turns are failing: one chat on telegram" in owner.is_alerted(("turns_failing", ""), UNANSWERED)
    say_until_logged(gateway, "hello", "Sending response", groups=[1])
    owner.is_relieved()


def test_a_refused_answer_is_one_alert_though_another_chat_gets_its_own(gateway, owner):
    gateway.telegram.fail["sendMessage"] = (403, f"Forbidden: {CANARY}")
    say_until_logged(gateway, "hello", "Sending response", groups=[1])
    gateway.wait_for(lambda: ("reply_lost", "telegram") in owner.look().issues(), "a lost reply")
    gateway.telegram.fail.clear()
    gateway.ask("hello")
    owner.clock.ahead = 11 * MINUTE
    assert "(the answer did not arrive)" in owner.is_alerted(UNANSWERED)
    say_until_logged(gateway, "hello", "Sending response", groups=[1])
    owner.is_relieved()


def test_a_file_a_question_a_long_tool_and_what_waits_behind_it_raise_nothing(gateway, owner, tmp_path):
    (tmp_path / "a.pdf").write_text("a")
    gateway.model.reply = f"MEDIA:{tmp_path}/a.pdf"
    say_until_logged(gateway, "hello", "response ready")
    gateway.wait_for(lambda: ("sendDocument", 200) in gateway.telegram.calls, "the file")
    gateway.model.reply = REPLY
    owner.clock.ahead = 25 * MINUTE
    owner.is_left_alone()

    say_until_logged(gateway, f"RUN until [ -e {tmp_path}/go ]; do sleep 0.2; done", "API call #")
    say_until_logged(gateway, "hello", "Flushing text batch")
    owner.is_left_alone()
    answers = logged(gateway, "response ready")
    (tmp_path / "go").touch()
    gateway.wait_for(lambda: logged(gateway, "response ready") > answers, "both answers")
    wait_until_idle(gateway)

    question = '{"questions": [{"question": "Which?"}]}' if gateway.engine == FORK else '{"question": "Which?"}'
    gateway.ask(f"RUN @clarify {question}", expect="Which?", until_idle=False)
    owner.clock.ahead = 55 * MINUTE
    owner.is_left_alone()
    gateway.ask("that one")
    owner.is_left_alone()


@pytest.mark.parametrize(("where", "words"), [("model", " (in the model"), ("tool", ": terminal (in that tool")])
def test_five_slow_answers_are_one_alert_that_says_where_the_time_went(gateway, owner, where, words):
    gateway.model.delay = 61 if where == "model" else 0
    say_until_logged(gateway, "hello" if where == "model" else "RUN sleep 61", "Sending response", groups=range(2, 7))
    gateway.model.delay = 0
    assert f"Answers are slow{words}, 1m each" in owner.is_alerted(("turns_slow", ""))
    gateway.ask("hello")
    assert "no longer slow" in owner.is_relieved()
