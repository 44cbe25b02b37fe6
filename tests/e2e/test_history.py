"""History and reports through the real programs."""

import json
import shutil
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
import yaml

from bridge.history.reading import read_store
from exporter.base.clock import DAY
from tests.support.programs import free_port, run_bridge, start_bridge, start_exporter
from tests.support.spending import Books


def answer(*args, env):
    done = run_bridge(*args, "--format", "json", env=env)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def seconds(iso):
    return datetime.fromisoformat(iso).timestamp()


def stored(folder, what, *args):
    with read_store(folder / "history.db") as store:
        return getattr(store, what)(*args, 0, time.time() + 1)


def test_a_gateway_that_returns_while_the_bridge_is_dead_is_one_incident_and_the_seconds_add_up(make_gateway, tmp_path):
    gateway = make_gateway()
    gateway.start()
    env = {"HERMES_HOME": gateway.home, "HERMES_BRIDGE_STATE_DIR": tmp_path, "HERMES_BRIDGE_ALERTS_AFTER": "2s"}

    def watched(up, since):
        spans = stored(tmp_path, "spans")
        return spans and spans[-1].up == up and spans[-1].ended_at > max(since, spans[-1].began_at) + 3

    with start_bridge("run", "--period", "0.3", env=env) as bridge:
        bridge.wait_for(lambda: watched(up=1, since=0), "a gateway that is up")
        killed_at = time.time()
        gateway.kill()
        bridge.wait_for(lambda: watched(up=0, since=killed_at), "a gateway that is down")
        bridge.kill()
    blind_at, first_look = time.time(), stored(tmp_path, "spans")[0].began_at
    gateway.start()
    back_at = time.time()
    with start_bridge("run", "--period", "0.3", env=env) as bridge:
        bridge.wait_for(lambda: watched(up=1, since=back_at), "a gateway that is up again")
        assert bridge.stop() == 0
    last = stored(tmp_path, "spans")[-1]

    history, report = answer("history", env=env), answer("report", "--since", "1h", env=env)
    [incident] = history["incidents"]
    assert (incident["kind"], incident["text"]) == ("gateway_down", "Gateway is down (killed)")
    assert seconds(incident["began_at"]) == pytest.approx(killed_at, abs=3)
    assert blind_at - 2 <= seconds(incident["ended_at"]) <= back_at
    assert {event["kind"] for event in history["events"]} == {"gateway_start", "unseen"}
    up, down, unseen = report["gateway"].values()
    assert last.began_at > back_at and up + down + unseen == 3600
    assert down == pytest.approx(blind_at - killed_at, abs=3)
    assert up == pytest.approx(killed_at - first_look + last.ended_at - last.began_at, abs=3)


def test_spend_is_the_growth_of_the_database_across_restarts_and_pruned_sessions(tmp_path):
    books, folder, address = Books(tmp_path), tmp_path / "state", f"127.0.0.1:{free_port()}"
    env = {"HERMES_BRIDGE_STATE_DIR": folder, "HERMES_BRIDGE_EXPORTERS": f"http://{address}/metrics"}
    books.spend("before", at=time.time(), usd=100)

    def exporter():
        return start_exporter("--home", books.home, env={"HERMES_EXPORTER_LISTEN": address})

    def counted(usd):
        points = stored(folder, "points", "cost").get("")
        return points and sum(value for _, value in points) >= usd

    with exporter() as first, start_bridge("run", "--period", "0.3", env=env) as bridge:
        bridge.wait_for(lambda: counted(0), "the first reading")
        books.spend("chat", at=time.time(), usd=1)
        bridge.wait_for(lambda: counted(1), "the first dollar")
        first.kill()
        books.delete("before")
        books.spend("chat", at=time.time(), usd=2)
        with exporter():
            bridge.wait_for(lambda: counted(3), "what the exporter missed")
            bridge.kill()
            books.delete("chat")
            books.spend("later", at=time.time(), usd=4)
            with start_bridge("run", "--period", "0.3", env=env) as second:
                second.wait_for(lambda: counted(7), "what the bridge missed")
                assert answer("report", env=env)["cost_usd"] == 7


def test_once_is_a_writer_and_an_exporter_that_lost_its_state_counts_nothing_again(tmp_path, telegram):
    books, folder = Books(tmp_path), tmp_path / "exporter"
    env = telegram.env | {"HERMES_HOME": books.home, "HERMES_EXPORTER_STATE_DIR": folder}

    def spend(usd):
        books.spend("chat", at=time.time(), usd=usd)
        assert run_bridge("once", env=env).returncode == 0

    spend(100)
    assert answer("report", env=env)["cost_usd"] is None
    spend(1)
    shutil.rmtree(folder)
    assert run_bridge("once", env=env).returncode == 0
    spend(2)
    report = answer("report", env=env)
    assert report["cost_usd"] == 3 and report["gateway"]["down_seconds"] > 0


def test_a_report_that_was_missed_comes_once_silently_with_its_chart_from_a_bridge_that_stays_small(tmp_path, telegram):
    folder, home = tmp_path / "state", Books(tmp_path).home
    zone = ZoneInfo(yaml.safe_load((home / "config.yaml").read_text())["timezone"])  # Hermes' own, not the machine's
    due = datetime.fromtimestamp(time.time() - 7200, zone)
    env = telegram.env | {"HERMES_HOME": home, "HERMES_BRIDGE_STATE_DIR": folder}
    env |= {"HERMES_BRIDGE_REPORT_DAILY": f"{due:%H:%M}", "HERMES_BRIDGE_ALERTS_ENABLED": "no"}
    folder.mkdir()
    yesterday = f"{datetime.fromtimestamp(due.timestamp() - DAY, zone):%Y-%m-%dT%H:%M}:00"
    record = {"version": 1, "data": {"by_schedule": {f"daily {due:%H:%M}": [yesterday]}}}
    (folder / "reports.telegram.json").write_text(json.dumps(record))
    with start_bridge("run", "--period", "0.5", env=env | {"PYTHONPROFILEIMPORTTIME": "1"}) as bridge:
        bridge.wait_for(lambda: "confirmed the report" in bridge.output, "the report")
        bridge.kill()
    assert "sqlite3" in bridge.output and "matplotlib" not in bridge.output and "numpy" not in bridge.output
    assert run_bridge("once", env=env).returncode == 0
    [report] = telegram.chat.unpinned
    assert report.silent and report.photo and report.text.startswith("🌅 The 24 hours to ")
    assert "sent 2h late" in report.text or "sent 2h1m late" in report.text  # the minute may have turned since

    assert run_bridge("report", "--send", "--chart", tmp_path / "chart.png", env=env).returncode == 0
    assert telegram.chat.unpinned[1].photo == (tmp_path / "chart.png").read_bytes()


@pytest.mark.parametrize(
    ("args", "env", "said"),
    [
        (("history", "--since", "last week"), {}, "such as 90m, 24h, 7d"),
        (("report", "--since", "0"), {}, "such as 90m, 24h, 7d"),
        (("report",), {"HERMES_BRIDGE_HISTORY_ENABLED": "no"}, "history is switched off"),
        (("run",), {"HERMES_BRIDGE_HISTORY_ENABLED": "no", "HERMES_BRIDGE_REPORT_DAILY": "8am"}, "needs history"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(tmp_path, args, env, said):
    done = run_bridge(*args, "--exporter", f"http://127.0.0.1:{free_port()}/metrics", env=env)
    assert done.returncode == 2 and said in done.stderr.splitlines()[-1] and "Traceback" not in done.stderr
