"""The jobs of a real gateway say `ok` and yield nothing: one alert, and one recovery each time."""

from contextlib import closing

import pytest

from tests.support.gateway_engine import FORK, both_engines
from tests.support.owner import CANARY, Owner

pytestmark = both_engines


@pytest.fixture(scope="module")
def gateway(make_gateway):
    gateway = make_gateway(dotenv={"TELEGRAM_HOME_CHANNEL": None})
    gateway.start()
    return gateway


@pytest.fixture
def owner(gateway):
    with closing(Owner(gateway, gateway={"frozen_after": "1d"})) as owner:
        owner.is_left_alone()
        yield owner


def test_a_model_that_answers_that_it_failed(gateway, owner):
    job = gateway.add_cron_job("sync", prompt=CANARY)
    gateway.model.reply = f"Sync failed: {CANARY} refused the push."
    for _ in range(3):
        owner.is_left_alone()
        assert gateway.run_cron_job(job)["last_status"] == "ok"
    assert "Cron job reports a failure: sync (3 in a row)" in owner.is_alerted(("cron_reports_failure", job))
    gateway.model.reply = "Backup done. 0 failed, no errors."
    gateway.run_cron_job(job)
    assert "no longer reports a failure: sync" in owner.is_relieved()
    assert [owner.seen.value("hermes_cron_runs_total", status=word) for word in ("completed", "failed")] == [1, 3]

    gateway.model.reply = f"[CRON_FAILURE]\n{CANARY}"
    gateway.run_cron_job(job)
    owner.is_alerted(("cron_failed" if gateway.engine == FORK else "cron_reports_failure", job))
    gateway.model.reply = "[SILENT]"
    gateway.run_cron_job(job)
    owner.is_relieved()


def test_a_script_whose_result_has_nowhere_to_go(gateway, owner, tmp_path):
    (tmp_path / "news").touch()
    job = gateway.add_cron_job("news", script=f"cat {tmp_path}/news", deliver="origin")
    gateway.run_cron_job(job)
    owner.is_left_alone()
    (tmp_path / "news").write_text(CANARY)
    assert gateway.run_cron_job(job)["last_status"] == "ok"
    alert = owner.is_alerted(("cron_undelivered", job))
    assert "not delivered: news (nowhere to send)" in alert and f"cron edit {job} --deliver local" in alert
    assert gateway.cli("cron", "edit", job, "--deliver", "local").returncode == 0
    owner.is_relieved()


def test_a_job_that_hermes_pauses_and_a_fire_that_it_cannot_hand_over(gateway, owner):
    job = gateway.add_cron_job("empty")
    gateway.cli("cron", "pause", job)
    owner.is_left_alone()
    if gateway.engine != FORK:
        return  # 0.19 does neither
    gateway.run_python(f"""
        from cron import jobs
        jobs.save_jobs([each | {{"prompt": ""}} if each["id"] == {job!r} else each for each in jobs.load_jobs()])
    """)
    assert gateway.run_cron_job(job)["state"] == "paused"
    assert "Hermes paused a cron job: empty (cannot run)" in owner.is_alerted(("cron_halted", job))
    assert gateway.cli("cron", "pause", job).returncode == 0  # as the alert advises
    owner.is_relieved()

    job = gateway.add_cron_job("remote", script="true")
    gateway.run_python(f"from cron import jobs; jobs.note_fire_forward_failure({job!r}, {CANARY!r})")
    assert "Cron job was not started: remote" in owner.is_alerted(("cron_failed", job))
    gateway.run_cron_job(job)
    owner.is_relieved()
