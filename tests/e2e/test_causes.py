"""Each way to break a real gateway's model, in a chat and in a job: one alert, with its cause."""

import json
import shutil
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.support.alerting import Bench
from tests.support.gateway_engine import both_engines
from tests.support.owner import CANARY, Owner
from tests.support.programs import free_port, run_bridge
from tests.support.waiting import wait_for

pytestmark = both_engines


@pytest.fixture(scope="module")
def gateway(make_gateway, engine):
    """It runs from a copy of the engine's code, which a test can update."""
    gateway = make_gateway(config={"agent": {"auto_recovery_cycles": 0}})
    (record,) = engine.python.parents[1].glob("lib/*/site-packages/hermes_agent*.dist-info/RECORD")
    gateway.code = Path(engine.env(gateway.home)["HOME"])
    for name in {row.split(",")[0].split("/")[0] for row in record.read_text().splitlines()} - {"..", "__pycache__"}:
        original = record.parents[1] / name
        (shutil.copytree if original.is_dir() else shutil.copy2)(original, gateway.code / name)
    gateway.job = gateway.add_cron_job("nightly")
    gateway.start()
    gateway.ask("hello")
    return gateway


@pytest.fixture(scope="module")
def _watching(gateway):
    with closing(Owner(gateway)) as owner:
        yield owner


@pytest.fixture
def owner(_watching):
    """One exporter sees the whole module. Each test has a ledger of its own, or its alert would be a flap."""
    _watching.bench = Bench()
    _watching.bench.clock.jump(_watching.clock.now() - _watching.bench.clock.now())
    return _watching


@contextmanager
def restored(*files):
    before = {file: file.read_bytes() for file in files}
    try:
        yield
    finally:
        for file, content in before.items():
            file.write_bytes(content)


def append(file, text):
    file.write_text(file.read_text() + text)


def refusing(status, words=""):
    @contextmanager
    def fault(gateway):
        gateway.model.fail = (status, f"{words} {CANARY}")
        try:
            yield
        finally:
            gateway.model.fail = None

    return fault


def configured(**model):
    @contextmanager
    def fault(gateway):
        with restored(gateway.home / "config.yaml"):
            gateway.configure({"model": model})
            yield

    return fault


@contextmanager
def silent(gateway):
    with restored(gateway.home / ".env"), gateway.model.held():
        append(gateway.home / ".env", "HERMES_API_TIMEOUT=0.5\nHERMES_STREAM_READ_TIMEOUT=0.5\n")
        yield
    append(gateway.home / ".env", "HERMES_API_TIMEOUT=1800\nHERMES_STREAM_READ_TIMEOUT=1800\n")


@contextmanager
def broken_config(gateway):
    with restored(gateway.home / "config.yaml"):
        append(gateway.home / "config.yaml", f"note: {CANARY}: x\n")
        yield


FAULTS = {
    "401": (refusing(401), "key_refused", "refuses the key (HTTP 401, mock-model)"),
    "402": (refusing(402), "out_of_credit", "has no credit left (HTTP 402, mock-model)"),
    "404": (refusing(404, "model not found"), "model_gone", "does not have this model (HTTP 404, mock-model)"),
    "429": (refusing(429), "rate_limited", "wants fewer calls (HTTP 429, mock-model)"),
    "too long": (refusing(400, "maximum context length is 128000 tokens"), "context_too_long", "outgrown the model"),
    "500": (refusing(500), "provider_error", "is failing on its side (HTTP 500, mock-model)"),
    "refused": (configured(base_url=f"http://127.0.0.1:{free_port()}/v1"), "unreachable", "cannot be reached"),
    "timeout": (silent, "timeout", "No answer came in time"),
    "unknown provider": (configured(provider="nonesuch"), "config", "nonesuch"),
    "broken config": (broken_config, "config", "(config.yaml, line "),
}


def write(gateway, times):
    def replies():
        return (gateway.home / "logs/agent.log").read_text().count("Sending response")

    for wanted in range(replies() + 1, replies() + 1 + times):
        gateway.say(CANARY)
        gateway.wait_for(lambda wanted=wanted: replies() >= wanted, "a reply")


def the_one_alert(owner, cause):
    def causes():
        return {issue.cause for issue in owner.look().installation.issues}

    wait_for(lambda: cause in causes(), f"the cause {cause}", show=lambda: owner.seen.screen)
    [alert] = owner.messages_once(*owner.look().issues())
    assert alert.count("→") == 1 and CANARY not in alert, alert
    return alert


def forget_the_run(gateway):
    file = gateway.home / "cron/jobs.json"
    stored = json.loads(file.read_text())
    stored["jobs"][0] |= {"last_status": "ok", "last_error": None}
    file.write_text(json.dumps(stored))


@pytest.mark.parametrize("where", ["chat", "job"])
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_one_alert_with_its_cause(gateway, owner, name, where):
    fault, cause, words = FAULTS[name]
    try:
        with fault(gateway):
            write(gateway, 2) if where == "chat" else gateway.run_cron_job(gateway.job)
            alert = the_one_alert(owner, cause)
    finally:
        forget_the_run(gateway)
        gateway.ask("hello")
    print(f"\n{name}, {where}: {alert}")
    assert words in alert
    owner.is_relieved()


def test_no_credit_rings_once_for_a_job_and_the_turns_after_it(gateway, owner):
    with refusing(402)(gateway):
        gateway.run_cron_job(gateway.job)
        assert the_one_alert(owner, "out_of_credit").startswith("🔴 Model calls are failing: custom (no credit)")
        write(gateway, 2)
        failing = (("provider_failing", "custom"), ("cron_failed", gateway.job), ("turns_failing", ""))
        wait_for(lambda: set(failing) <= owner.look().issues(), "the turns to fail", show=lambda: owner.seen.screen)
        assert owner.messages_once(*owner.seen.issues()) == []
        why = run_bridge("why", "--home", gateway.home, env={"HERMES_EXPORTER_OFFLINE": "true"}).stdout
    assert (
        "has no credit left" in why
        and "logs/errors.log" in why
        and f"summary=HTTP 402: {CANARY}" in " ".join(why.split())
    )
    gateway.run_cron_job(gateway.job)
    gateway.ask("hello")
    owner.is_relieved()


def test_code_that_changed_under_the_gateway_is_named_in_a_job_and_in_a_chat(gateway, owner):
    gateway.restart()
    append(gateway.code / "hermes_constants.py", "\nNEXT = 1\n")
    for module in ("run_agent.py", "agent/agent_init.py"):
        append(gateway.code / module, "\nfrom hermes_constants import NEXT\n")
    with closing(Owner(gateway, disabled=["errors"])) as other:
        write(gateway, 2)
        alert = the_one_alert(other, "crash")
    print(f"\nupdate, chat: {alert}")
    assert "and has not been restarted (ImportError, " in alert and alert.startswith("🔴")
    gateway.run_python(f"from cron import jobs; jobs.trigger_job({gateway.job!r})")  # for the gateway's own next tick
    with closing(Owner(gateway, disabled=["errors", "turns"])) as other:
        gateway.wait_for(lambda: "NEXT" in (gateway.home / "cron/jobs.json").read_text(), "the failed run")
        alert = the_one_alert(other, "crash")
    print(f"\nupdate, job: {alert}")
    assert "and has not been restarted (ImportError" in alert and alert.startswith("🔴 Cron run failed")
    assert the_one_alert(owner, "crash").startswith("🔴 Chat turns are failing")
