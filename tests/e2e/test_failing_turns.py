"""A real gateway that runs and fails its owner: the screen, one alert and its recovery, for each way."""

from contextlib import closing, contextmanager

import pytest

from exporter.base.clock import HOUR
from tests.support.gateway_engine import FORK, both_engines
from tests.support.model import MODEL, REPLY
from tests.support.owner import CANARY, Owner
from tests.support.programs import free_port
from tests.support.telegram_chats import USER

pytestmark = both_engines

SPARE = "spare-model"
# An update under a running gateway, as the owner's next message meets it.
BREAKER = """
import httpx, os, pathlib, run_agent, threading

def break_on_demand(holder, name):
    real = getattr(holder, name)
    def broken(*args, **kwargs):
        if pathlib.Path(os.environ["HERMES_HOME"], name).exists():
            from run_agent import PRIVATE_name_of_the_next_version
        return real(*args, **kwargs)
    setattr(holder, name, broken)

def in_adapters(gateway, **_):
    for adapter in gateway.adapters.values():
        if hasattr(adapter, "_build_message_event"):
            break_on_demand(adapter, "_build_message_event")

def call_api(_):  # from inside, since the gateway has a network of its own
    url = f"http://127.0.0.1:{os.environ['API_SERVER_PORT']}/v1/chat/completions"
    key = {"Authorization": f"Bearer {os.environ['API_SERVER_KEY']}"}
    chat = {"messages": [{"role": "user", "content": "PRIVATE"}]}
    threading.Thread(target=httpx.post, args=[url], kwargs={"json": chat, "headers": key, "timeout": 99}).start()
    return "called"

def register(ctx):
    ctx.register_command("callapi", call_api)
    ctx.register_command("patience", lambda seconds: os.environ.update(HERMES_AGENT_TIMEOUT=seconds) or "set")
    break_on_demand(run_agent.AIAgent, "run_conversation")
    ctx.register_hook("pre_gateway_dispatch", in_adapters)
"""


@pytest.fixture(scope="module")
def gateway(make_gateway):
    approvals = {"timeout": 2, "destructive_slash_confirm": False}
    compression = {"protect_last_n": 2, "protect_first_n": 1}
    api_port = free_port()
    gateway = make_gateway(
        config={"approvals": approvals, "compression": compression, "plugins": {"enabled": ["breaker"]}},
        env={"TZ": "Asia/Kathmandu"},  # its log's zone, which the exporter is not told
        dotenv={"API_SERVER_ENABLED": "true", "API_SERVER_PORT": api_port, "API_SERVER_KEY": "0123456789abcdef" * 2},
    )
    gateway.own_ports.append(api_port)
    gateway.configure({"platform_toolsets": {"api_server": ["terminal"]}})
    gateway.add_plugin("breaker", BREAKER)
    gateway.start()
    gateway.ask(f"hello {CANARY}")
    return gateway


@pytest.fixture
def owner(gateway):
    # Failed calls add up over this module; how the two kinds fold is tested on made-up homes.
    with closing(Owner(gateway, severity={"provider_failing": "ignore"})) as owner:
        yield owner


def spare(gateway):
    return {"provider": "custom", "model": SPARE, "base_url": f"{gateway.model.url}/v1", "api_key": "mock-key"}


def logged(gateway, text):
    return (gateway.home / "logs" / "agent.log").read_text().count(text)


def say_until_logged(gateway, message, text):
    before = logged(gateway, text)
    gateway.say(message)
    gateway.wait_for(lambda: logged(gateway, text) > before, text)


@contextmanager
def failing(model, status, only=lambda params: True):
    model.fail, model.only = (status, CANARY), only
    try:
        yield
    finally:
        model.fail = None


def test_two_apologies_for_the_provider_are_one_alert(gateway, owner):
    # 0.22 parks such a turn for minutes before it apologises.
    sign = "auto-recovery cycle" if gateway.engine == FORK else "Sending response"
    with failing(gateway.model, 500):
        say_until_logged(gateway, CANARY, sign)
        owner.is_left_alone()
        say_until_logged(gateway, CANARY, sign)
        alert = owner.is_alerted(("turns_failing", ""))
    assert alert.startswith("🔴 Chat turns are failing (provider") and "/model" in alert
    assert "Chat turns are failing" in owner.seen.screen
    gateway.ask("hello")
    assert "The agent answers again" in owner.is_relieved()


def test_empty_answers_are_one_alert(gateway, owner):
    gateway.model.reply = ""
    for _ in range(2):
        say_until_logged(gateway, CANARY, "Sending response")
    gateway.model.reply = REPLY
    assert "(provider, 2 in a row)" in owner.is_alerted(("turns_failing", ""))
    gateway.ask("hello")
    owner.is_relieved()


@pytest.mark.parametrize(
    ("broken", "sign"), [("run_conversation", "Sending response"), ("_build_message_event", "No error handlers")]
)
def test_two_crashes_are_one_alert(gateway, owner, broken, sign):
    crashes = owner.look().value("hermes_turns_total", outcome="crash")
    (gateway.home / broken).touch()
    for _ in range(2):
        say_until_logged(gateway, CANARY, sign)
    alert = owner.is_alerted(("turns_failing", ""))
    assert "(crash, 2 in a row)" in alert and "/restart" in alert
    assert owner.seen.value("hermes_turns_total", platform="telegram", outcome="crash") == crashes + 2
    (gateway.home / broken).unlink()
    gateway.ask("hello")
    owner.is_relieved()


def test_two_crashes_of_the_api_server_are_one_alert(gateway, owner):
    (gateway.home / "run_conversation").touch()
    for _ in range(2):
        say_until_logged(gateway, "/callapi", "Error running agent for")
    (gateway.home / "run_conversation").unlink()
    assert "(crash, 2 in a row)" in owner.is_alerted(("turns_failing", ""))
    assert owner.seen.value("hermes_turns_total", platform="api_server", outcome="crash") == 2
    say_until_logged(gateway, "/callapi", "Turn ended")
    owner.is_relieved()


def test_two_answers_of_which_nothing_can_be_sent_are_one_alert(gateway, owner):
    gateway.model.reply = f"MEDIA:/absent/{CANARY}.pdf"
    for _ in range(2):
        say_until_logged(gateway, "hello", "response_delivery_dropped")
    gateway.model.reply = REPLY
    assert "(crash, 2 in a row)" in owner.is_alerted(("turns_failing", ""))
    gateway.ask("hello")
    owner.is_relieved()


def test_two_hung_turns_are_one_alert(gateway, owner):
    def counts():
        return [owner.look().value("hermes_turns_total", outcome=outcome) for outcome in ("crash", "stopped")]

    crashes, stops = counts()
    gateway.ask("/patience 1", expect="set")
    with gateway.model.held():
        say_until_logged(gateway, CANARY, "Sending response")
        gateway.wait_for(lambda: gateway.state().get("active_agents") == 0, "the end of the turn")
        owner.is_left_alone()
        assert counts() == [crashes + 1, stops]
        say_until_logged(gateway, CANARY, "Sending response")
        assert "2 in a row)" in owner.is_alerted(("turns_failing", ""))
    gateway.ask("/patience 1800", expect="set")
    say_until_logged(gateway, "/new", "Sending response")  # 0.22 may still hold the interruption for the next turn
    gateway.ask("hello")
    owner.is_relieved()
    if gateway.engine == FORK:  # its second watchdog begins the turn again, up to three times
        gateway.configure({"agent": {"turn_liveness": {"timeout_s": 2, "poll_s": 0.5}}})
        with gateway.model.held():
            say_until_logged(gateway, CANARY, "Interrupt recursion depth")
            gateway.configure({"agent": {"turn_liveness": None}})
            assert "(crash, 4 in a row)" in owner.is_alerted(("turns_failing", ""))
        gateway.ask("hello")
        owner.is_relieved()


def test_stopped_turns_and_pasted_log_lines_raise_nothing(gateway, owner):
    stopped = owner.look().value("hermes_turns_total", outcome="stopped")
    for _ in range(2):
        with gateway.model.held():
            started = gateway.model.started
            gateway.say("hello")
            gateway.wait_for(lambda started=started: gateway.model.started > started, "a model call")
            say_until_logged(gateway, "/stop", "Turn ended: reason=interrupted")
        gateway.wait_for(lambda: gateway.state().get("active_agents") == 0, "the end of the turn")
    owner.is_left_alone()
    assert owner.seen.value("hermes_turns_total", outcome="stopped") == stopped + 2
    pasted = f"x\n2026-01-01 00:00:00,000 WARNING a: [Telegram] Blocked unauthorized user {USER} in chat {USER}"
    gateway.ask(f"{pasted} RUN echo 'BLOCKED: Command timed out without user response'; false")
    owner.is_left_alone()


def test_failing_summaries_are_one_alert_until_one_works(gateway, owner):
    def compress():
        for _ in range(4):
            gateway.ask("RUN seq 1500")
        # The answer to a command that arrives as a turn ends is not logged.
        before, sent = logged(gateway, "context compression done"), len(gateway.telegram.sent)
        gateway.say("/compress")
        gateway.wait_for(lambda: logged(gateway, "context compression done") > before, "the summary")
        gateway.wait_for(lambda: gateway.telegram.sent[sent:], "the answer")

    with failing(gateway.model, 400, only=lambda params: not params.get("tools")):
        compress()
        owner.is_left_alone()
        compress()
        assert "/compress" in owner.is_alerted(("compression_failing", ""))
    compress()
    owner.is_relieved()


@pytest.mark.parametrize("status", [404, 402])
def test_a_fallback_that_keeps_answering_is_one_alert(gateway, owner, status):
    gateway.configure({"fallback_providers": [spare(gateway)]})
    with failing(gateway.model, status, only=lambda params: params["model"] == MODEL):
        for _ in range(0 if status == 402 and gateway.engine == FORK else 2):  # only 0.22 says that it is for billing
            gateway.ask("hello")
        owner.is_left_alone()
        gateway.ask("hello")
        assert SPARE in owner.is_alerted(("fallback_in_use", "custom"))
    gateway.configure({"fallback_providers": []})
    say_until_logged(gateway, "/new", "Sending response")
    gateway.ask("hello")
    owner.is_relieved()


def test_with_no_login_turns_fail_or_fall_back_without_a_failed_call(gateway, owner):
    gateway.configure({"model": {"provider": "openai-codex"}})
    for _ in range(2):
        say_until_logged(gateway, "hello", "Sending response")
    assert "(key refused, 2 in a row)" in owner.is_alerted(("turns_failing", ""))
    gateway.configure({"fallback_providers": [spare(gateway)]})
    gateway.ask("hello")
    owner.is_relieved()
    for _ in range(2):
        gateway.ask("hello")
    owner.is_alerted(("fallback_in_use", "openai-codex"))
    gateway.configure({"model": {"provider": "custom"}, "fallback_providers": []})
    gateway.ask("hello")
    owner.is_relieved()


def test_a_locked_out_owner_is_one_alert(gateway, owner):
    file = gateway.home / ".env"
    allowed = file.read_text()
    file.write_text(allowed.replace(f"ALLOWED_USERS={USER}", "ALLOWED_USERS=42"))
    gateway.restart()
    gateway.say(CANARY)
    alert = owner.is_alerted(("owner_blocked", "telegram"))
    assert f" {USER}" not in alert + owner.seen.screen and f'"{USER}"' not in owner.seen.text
    file.write_text(allowed)
    gateway.restart()
    gateway.ask("hello")
    owner.is_relieved()


def test_an_approval_that_nobody_answers_is_one_alert_for_six_hours(gateway, owner):
    gateway.ask(f"RUN rm -rf {gateway.home}-user/{CANARY}", expect=REPLY)
    assert "/approve" in owner.is_alerted(("approval_timed_out", ""))
    owner.clock.ahead = 6 * HOUR
    assert ("approval_timed_out", "") not in owner.look().issues()
