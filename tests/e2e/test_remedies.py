"""A real gateway is broken, and mended with taps alone.

What the bridge starts shares its network, so the bridge runs in a namespace of its own too.
"""

import contextlib
import json
import os
import signal
import sys
import time

import psutil
import pytest
import yaml

from tests.support.gateway_engine import both_engines
from tests.support.gateway_network import Isolation
from tests.support.homes import fingerprint
from tests.support.model import MODEL, REPLY
from tests.support.programs import Process, clean_env, free_port, wait_for
from tests.support.telegram import OWN_TOKEN
from tests.support.telegram_chats import OWN_BOT_ID, STRANGER, USER

pytestmark = both_engines


class Owner:
    def __init__(self, gateway, telegram, stack):
        self.gateway, self.telegram, self._stack = gateway, telegram, stack

    def start_bridge(self, **settings):
        settings = {"ALERTS_AFTER": "1s", "LOOK_EVERY": "1s", "LISTEN": f"127.0.0.1:{free_port()}", **settings}
        env = self.telegram.own_env | {f"HERMES_BRIDGE_{name}": value for name, value in settings.items()}
        env |= {"HERMES_EXPORTER_LISTEN": f"127.0.0.1:{free_port()}", "OUR_OWN_KEY": "PRIVATE"}
        isolation = self._stack.enter_context(Isolation([*self.gateway.ports, self.telegram.port]))
        command = isolation.command([sys.executable, "-m", "bridge", "run", "--home", self.gateway.home])
        polls = self.telegram.methods.count("getUpdates")
        process = Process(command, env=clean_env(env), cwd=os.environ["HOME"], pass_fds=isolation.fds)
        self.bridge = self._stack.enter_context(process)
        self.wait_for(
            lambda: self.telegram.methods.count("getUpdates") > polls and self.telegram.chat.pinned, "a start"
        )

    @property
    def said(self):
        return [each for each in self.telegram.chat.unpinned if each.sender == OWN_BOT_ID]

    def wait_for(self, probe, what):
        def show():
            return "\n---\n".join([*(f"{each.text} {list(each.buttons)}" for each in self.said), self.bridge.output])

        return wait_for(probe, what, timeout=300, show=show)

    def alert_with(self, label):
        return self.wait_for(lambda: [each for each in self.said if {label, "Ack"} <= {*each.buttons}], label)[-1]

    def reply_to(self, message, label):
        before = len(self.said)
        self.telegram.updates.tap(message, label)
        return self.wait_for(lambda: [each for each in self.said[before:] if each.reply_to == message.id], label)[0]

    def ask(self, text):
        before = len(self.said)
        self.telegram.updates.say(text)
        return self.wait_for(lambda: [each for each in self.said[before:] if "Ack" not in each.buttons], text)[0]

    def do(self, message, label):
        """Returns the question and the result."""
        question = self.reply_to(message, label)
        return question, self.reply_to(question, "Confirm")

    def write_to_the_agent(self, text="hello", expect=REPLY):
        sent = self.gateway.telegram.sent
        before = len(sent)
        self.gateway.say(text)
        self.wait_for(lambda: any(expect in each for each in sent[before:]), "the agent's reply")
        self.wait_for(lambda: self.gateway.state().get("active_agents") == 0, "the end of the turn")

    def end_new_gateway(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            process = psutil.Process(self.gateway.state()["pid"])
            if process.pid != self.gateway.pid and process.cwd() == str(self.gateway.home):
                process.kill()


@pytest.fixture(scope="module")
def gateway(make_gateway):
    return make_gateway(config={"kanban": {"dispatch_in_gateway": False, "dispatch_interval_seconds": 1}})


@pytest.fixture
def owner(gateway, telegram):
    if not gateway.running:
        gateway.start()
    with contextlib.ExitStack() as stack:
        owner = Owner(gateway, telegram, stack)
        stack.callback(owner.end_new_gateway)
        owner.start_bridge()
        yield owner
        assert "Traceback" not in owner.bridge.output


def copies(user_home):
    return list(user_home.rglob("remedy-config*"))


def test_a_broken_config_and_a_wrong_model_are_undone(owner, gateway, user_home):
    file = gateway.home / "config.yaml"
    file.chmod(0o640)
    owner.write_to_the_agent()
    [copy] = owner.wait_for(lambda: copies(user_home), "the copy")
    assert copy.stat().st_mode & 0o777 == 0o600

    file.write_text(broken := file.read_text().replace("  mode: manual", "\tmode: manual"))
    owner.write_to_the_agent()  # it answers by the settings that it last loaded, which proves nothing
    alert = owner.alert_with("Restore config")
    question, result = owner.do(alert, "Restore config")
    assert "Restart" not in alert.buttons and "differs in: approvals." in question.text
    assert result.text.startswith("☑️ Restore config: config.yaml is put back")
    [kept] = gateway.home.glob("config.yaml.replaced-*")
    assert kept.read_text() == broken and {each.stat().st_mode & 0o777 for each in (kept, file)} == {0o640}
    owner.wait_for(lambda: not alert.buttons, "the end of the alert")

    gateway.model.fail, gateway.model.only = (404, "no such model"), lambda params: params["model"] != MODEL
    with gateway.model.held():  # as when the agent is asked to change it: that turn still ends well
        started = gateway.model.started
        gateway.say("use another model")
        owner.wait_for(lambda: gateway.model.started > started, "the turn")
        gateway.configure({"model": {"default": "acme/retired"}})
    owner.wait_for(lambda: gateway.state().get("active_agents") == 0, "the end of the turn")
    owner.write_to_the_agent(expect="")
    alert = owner.alert_with("Restore config")
    question, result = owner.do(alert, "Restore config")
    assert "404" in alert.text and "differs in: model." in question.text and "No turn has run yet" in result.text
    assert yaml.safe_load(file.read_text())["model"]["default"] == MODEL
    owner.write_to_the_agent()
    owner.wait_for(lambda: not alert.buttons, "the end of the alert")


def test_a_failed_job_is_run_again_and_delivered_then_paused_and_resumed(owner, gateway, tmp_path):
    script = f"test -e {tmp_path}/mended && echo the stock is counted"
    gateway.run_cron_job(job := gateway.add_cron_job("stock-sync", script=script, deliver=f"telegram:{USER}"))
    alert = owner.alert_with("Run now")
    (tmp_path / "mended").touch()
    question, result = owner.do(alert, "Run now")
    assert question.top_line == "Run now: stock-sync?" and "☑️ Run now: stock-sync: it ran well" in result.text
    assert sum("the stock is counted" in each for each in gateway.telegram.sent) == 1
    owner.wait_for(lambda: not alert.buttons, "the end of the alert")

    for label, state in (("Pause job", "paused"), ("Resume job", "scheduled")):
        assert owner.do(owner.ask("/jobs"), label)[1].text.startswith("☑️")
        [stored] = json.loads((gateway.home / "cron/jobs.json").read_text())["jobs"]
        assert (stored["id"], stored["state"]) == (job, state)
    assert "confirmed “Pause job: stock-sync”: the job is paused" in owner.ask("/history").text
    gateway.cli("cron", "remove", job)


def test_a_dead_workers_card_is_reclaimed(owner, gateway):
    def card():
        return json.loads(gateway.cli("kanban", "show", card_id, "--json").stdout)["task"]

    card_id = json.loads(gateway.cli("kanban", "create", "Prune", "--assignee", "default", "--json").stdout)["id"]
    with gateway.model.held():
        gateway.cli("kanban", "dispatch")
        [worker] = (
            each
            for each in psutil.process_iter(["environ"])
            if (each.info["environ"] or {}).get("HERMES_KANBAN_TASK") == card_id
        )
        try:
            assert "no card" in owner.ask("/do reclaim").text
        finally:
            worker.kill()
    assert "☑️" in owner.do(owner.alert_with("Reclaim card"), "Reclaim card")[1].text
    assert card()["status"] == "ready"
    gateway.cli("kanban", "archive", card_id)


def test_without_a_gateway_a_job_runs_by_itself_and_a_failure_is_told_although_hermes_exits_with_0(owner, gateway):
    failing, asking = gateway.add_cron_job("failing", script="exit 3"), gateway.add_cron_job("asking")
    gateway.kill()
    owner.alert_with("Restart")
    assert gateway.cli("cron", "run", failing).returncode == 0
    which = owner.reply_to(owner.ask("/jobs"), "Run now")
    assert owner.do(which, "Run now: failing")[1].text.startswith("❌ Run now: failing: it ran, and failed")
    assert owner.do(which, "Run now: asking")[1].text.startswith("☑️ Run now: asking: it ran well")
    assert not psutil.Process(owner.bridge.pid).children(recursive=True)
    for job in (failing, asking):
        gateway.cli("cron", "remove", job)


def test_a_killed_gateway_with_no_service_comes_back_only_when_confirmed_and_outlives_the_bridge(owner, gateway):
    updates = owner.telegram.updates
    gateway.kill()
    alert, before = owner.alert_with("Restart"), fingerprint(gateway.home)

    cancelled = owner.reply_to(alert, "Restart")
    confirm = cancelled.buttons["Confirm"]
    updates.tap(cancelled, "Confirm", user=STRANGER)
    updates.tap(cancelled, "Cancel")
    replayed = updates.tap(cancelled, data=confirm)
    assert "over" in owner.wait_for(lambda: updates.answers.get(replayed), "the answer to a replayed tap")
    standing = owner.reply_to(alert, "Restart")
    assert owner.bridge.stop() == 0
    owner.start_bridge(REMEDIES="false")
    updates.tap(standing, "Confirm")
    owner.wait_for(lambda: "Not run: remedies are turned off" in standing.text, "the refusal")
    assert "turned off" in owner.ask("/do restart").text and not owner.ask("/do").buttons
    assert fingerprint(gateway.home) == before

    owner.bridge.stop()
    gateway.start()  # so that this bridge too has seen how the gateway was started
    owner.start_bridge()
    owner.wait_for(lambda: not alert.buttons, "the end of the alert")
    (gateway.home / "profiles/work").mkdir(parents=True)
    (gateway.home / "active_profile").write_text("work")  # it must not redirect the command
    gateway.kill()
    result = owner.do(owner.alert_with("Restart"), "Restart")[1]
    assert result.text == "☑️ Restart: the gateway is up and Telegram is connected. No turn has run yet."
    new = psutil.Process(gateway.state()["pid"])
    assert OWN_TOKEN not in str(new.environ()) and "PRIVATE" not in str(new.environ())
    (gateway.home / "active_profile").unlink()
    assert str(new.pid) in gateway.cli("gateway", "status").stdout

    os.killpg(owner.bridge.pid, signal.SIGKILL)
    owner.bridge.wait()
    owner.start_bridge()
    owner.write_to_the_agent()
    assert gateway.state()["pid"] == new.pid

    new.suspend()  # frozen, it cannot even stop
    try:
        heartbeat = gateway.home / "state/gateway.heartbeat"
        heartbeat.write_text(json.dumps(json.loads(heartbeat.read_text()) | {"updated_at": time.time() - 3600}))
        assert owner.reply_to(owner.ask("/do restart"), "Confirm").text.startswith("☑️")
        assert gateway.state()["pid"] != new.pid
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            new.kill()
