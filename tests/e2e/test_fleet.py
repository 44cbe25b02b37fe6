"""The bridge against a real Prometheus that scrapes real exporters."""

import asyncio
import contextlib
import json

import pytest

from bridge.feeds.feed import open_feed
from bridge.screen.compose import compose
from bridge.settings import settings_from
from bridge.text.render import as_html, as_text
from exporter.base.clock import Clock
from exporter.base.state_folder import Role
from tests.support.exporters import served_scene
from tests.support.loopback import Canned, Response
from tests.support.programs import free_port, run_bridge
from tests.support.prometheus import Prometheus, scrape_config
from tests.support.telegram_html import check_html

SCENES = {
    "alone": ("cron_failed", "platform_down", "memory_over_limit", "cron_stuck"),
    "well": (),
    "dead-gateway": ("gateway_down", "cron_ticker_silent", "cron_overdue"),
    "failing": ("cron_failed",),
    "blind": ("unknown",),
    "doomed": (),
}
# bcrypt of "fleet-password"
PASSWORD_HASH = "$2b$04$xXD5SuyCQteRySeJvG59J.3TZ6zOUoJHyVBYkZjinG4MsJKwQGS0O"


@pytest.fixture(scope="module")
def exporters(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield {
            name: stack.enter_context(served_scene(tmp_path_factory.mktemp(name), *scenes))
            for name, scenes in SCENES.items()
        }


@pytest.fixture(scope="module")
def prometheus(exporters, tmp_path_factory):
    def targets(names):
        return [{"targets": [exporters[name].address], "labels": {"instance": name}} for name in names]

    config = scrape_config([], interval="2s") | {
        "scrape_configs": [
            {"job_name": "one", "static_configs": targets(["alone"])},
            {"job_name": "hermes", "static_configs": targets(list(SCENES)[1:])},
        ]
    }
    with Prometheus(tmp_path_factory.mktemp("prometheus"), config) as server:
        server.wait_for_series(f"sum(up) == {len(SCENES)}")
        yield server


def look(exporter=None, **bridge):
    settings = settings_from({"timezone": "UTC", "exporter": exporter, "bridge": {"screen": {"jobs": True}, **bridge}})
    snapshot = asyncio.run(open_feed(settings, Role.ONE_SHOT, Clock()).snapshot())
    return snapshot, compose(snapshot, settings)


def look_when_up(prometheus, job="hermes"):
    """On a crowded machine a single scrape can time out."""

    def every_target_answered():
        snapshot, screen = look(prometheus={"url": prometheus.url, "job": job})
        return all(each.failure is None for each in snapshot.installations) and (snapshot, screen)

    return prometheus.wait_for(every_target_answered, "every target")


def test_one_installation_looks_the_same_through_prometheus_as_directly(prometheus, exporters):
    _, through = look_when_up(prometheus, "one")
    _, direct = look(exporters=[exporters["alone"].url])
    assert "Cron run failed: stock-sync (timeout, 3 in a row)" in as_text(direct)
    assert as_html(through) == as_html(direct)


def test_a_fleet_shows_counts_then_the_worst_with_their_first_issue(prometheus):
    _, screen = look_when_up(prometheus)
    shown = check_html(as_html(screen)).text.splitlines()
    assert shown[0].startswith("🔴 Critical")
    assert shown[2:8] == [
        "5 agents: 🔴 1 · 🟡 1 · ⚪ 1 · 🟢 2",
        "",
        "🛠 Needs attention",
        "🔴 dead-gateway: Gateway is down (killed)",
        "🟡 failing: Cron run failed: stock-sync (timeout)",
        "⚪ blind: Not checked: cron (jobs.json is not valid JSON)",
    ]


def test_a_fleet_tick_asks_for_verdicts_and_no_facts(prometheus):
    snapshot, _ = look_when_up(prometheus)
    well = next(each for each in snapshot.installations if each.name == "well")
    assert set(well.profiles[0].facts.by_name) == {"hermes_health"}


def test_several_exporters_give_the_same_fleet_screen(prometheus, exporters):
    _, through = look_when_up(prometheus)
    _, direct = look(exporters=[{"url": exporters[name].url, "name": name} for name in sorted(list(SCENES)[1:])])
    assert (direct.lines[1:], direct.folds) == (through.lines[1:], through.folds)


def test_status_names_the_installation_of_each_issue(prometheus):
    report = json.loads(run_bridge("status", "--prometheus", prometheus.url, "--format", "json").stdout)
    assert ("failing", "cron_failed") in {(issue["instance"], issue["kind"]) for issue in report["issues"]}


def test_a_job_with_no_targets_is_loud(prometheus):
    _, screen = look(prometheus={"url": prometheus.url, "job": 'no "such" job'})
    assert "🔴 Critical" in as_text(screen) and "no target in that job" in as_text(screen)


def test_a_dead_target_is_unreachable_and_may_be_rated_lower(prometheus, exporters):
    exporters["doomed"].close()
    prometheus.wait_for_series('up{instance="doomed"} == 0')
    snapshot, screen = look(prometheus={"url": prometheus.url})
    assert "📡 Unreachable\n- " in as_text(screen) and "- doomed (scrape failed)" in as_text(screen)
    assert ("exporter_down", "doomed", "critical") in {(i.kind, i.subject, i.severity) for i in snapshot.issues}

    snapshot, _ = look({"severity": {"exporter_down:doomed": "ignore"}}, prometheus={"url": prometheus.url})
    doomed = next(each for each in snapshot.installations if each.name == "doomed")
    assert (doomed.health, doomed.issues) == ("unknown", [])


def test_values_that_linger_beside_a_dead_target_are_not_shown():
    def series(name, value, **labels):
        return {"metric": {"__name__": name, "instance": "a", **labels}, "value": [1, str(value)]}

    keep_firing = [
        series("up", 0),
        series("hermes_health", 1, profile="default", status="healthy"),
        series("hermes_exporter_scrape_timestamp_seconds", Clock().now()),
        series("hermes_disk_free_bytes", "NaN", profile="default"),
        series("hermes_disk_size_bytes", "+Inf", profile="default"),
    ]
    with Canned(Response(200, {"status": "success", "data": {"result": keep_firing}})) as server:
        _, screen = look(prometheus={"url": server.url})
    assert as_text(screen).startswith("🔴") and "scrape failed" in as_text(screen)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Response(422, {"status": "error", "errorType": "execution", "error": "PRIVATE-TEXT"}), "HTTP 422"),
        (Response(503, "Service Unavailable", "text/plain"), "HTTP 503"),
        (Response(200, "<html>login</html>", "text/html"), "not from Prometheus"),
        (Response(200, {"status": "error", "data": {"result": []}}), "the query failed"),
    ],
)
def test_prometheus_answering_an_error_gives_a_loud_screen(answer, cause):
    with Canned(answer) as server:
        text = as_text(look(prometheus={"url": server.url})[1])
    assert text.startswith("🔴 Critical") and cause in text and "PRIVATE-TEXT" not in text


def test_prometheus_down_gives_a_loud_screen():
    text = as_text(look(prometheus={"url": f"http://127.0.0.1:{free_port()}"})[1])
    assert text.startswith("🔴 Critical") and "Prometheus (no connection)" in text


def test_basic_authentication_is_checked_by_a_real_prometheus(tmp_path):
    (tmp_path / "web.yml").write_text(f"basic_auth_users: {{fleet: '{PASSWORD_HASH}'}}")
    (tmp_path / "right").write_text("fleet-password\r\n")
    (tmp_path / "wrong").write_text("other-password\n")
    with Prometheus(tmp_path, scrape_config([]), flags=[f"--web.config.file={tmp_path / 'web.yml'}"]) as server:

        def failure(file):
            snapshot, _ = look(prometheus={"url": server.url, "username": "fleet", "password_file": tmp_path / file})
            return snapshot.installations[0].failure

        server.wait_for(lambda: failure("right") == "it scrapes no target in that job", "an accepted query")
        assert failure("wrong") == "login refused"


def test_bearer_tokens_reach_prometheus_and_exporters(tmp_path):
    token = tmp_path / "token"
    token.write_text("open-sesame\n")
    with Canned(Response(503)) as server:
        look(prometheus={"url": server.url, "token_file": token})
        assert server.requests[0].headers["Authorization"] == "Bearer open-sesame"
    with served_scene(tmp_path, token_file=token) as exporter:
        assert look(exporters=[{"url": exporter.url, "token_file": token}])[0].health == "healthy"
        assert look(exporters=[exporter.url])[0].installations[0].failure == "token refused"
