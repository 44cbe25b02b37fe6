"""Every query, against a real Prometheus that scrapes real exporters and a real bridge."""

import itertools
import math
import re
import threading
import time
from contextlib import ExitStack, closing

import pytest

from bridge.demo.scenes import set_stage
from exporter.sdk.stage import add_row
from exporter.sources.agent import demo as agent
from exporter.sources.cron import demo as cron
from exporter.sources.limits.builtin import QUOTA
from exporter.sources.limits.quota import Quota
from exporter.sources.providers import demo as providers
from exporter.sources.turns import demo as turns
from tests.support import telegram_faults
from tests.support.dashboards import DASHBOARDS, RULES, panel, panels
from tests.support.exporters import Served
from tests.support.programs import free_port, start_bridge
from tests.support.prometheus import Prometheus, Series, scrape_config
from tests.support.telegram import FakeTelegram

SCENES = {
    "well": (),
    "down": ("gateway_down",),
    "dark": ("cron_failed", "turns_slow"),
    "troubled": (
        *("busy", "cron_failed", "cron_stuck", "config_drift", "login_expiring", "provider_failing"),
        *(
            "kanban_not_dispatched",
            "telegram_send_errors",
            "cron_missed",
            "check_failed",
            "gateway_children_many",
            "mcp_down",
            "delegation_stuck",
            "cron_reports_failure",
            "errors_repeating",
        ),
    ),
}
DEAD = "dead"
SELECTOR = re.compile(r"\b(?:hermes_\w+|up)\{.*?\}")


class Working:
    """An exporter whose agent does some work before each scrape, so that counters rise."""

    def __init__(self, stage):
        self._stage, self._rounds = stage, itertools.count(1)
        stage.settings["severity"] = {"config_drift": "info"}
        stage.settings["budget"]["scope"] = "total"
        stage.write(".env", "OPENROUTER_API_KEY=sk-or-test\n")
        stage.settings["limits"]["providers"].append("openrouter")
        stage.answer(QUOTA, Quota(balance_usd=12.5, credits=820), key="openrouter")
        cron.add_run(stage, cron.STOCK_SYNC, "failed", 60)
        self._runner, self._working = stage.runner(), threading.Lock()
        self.contexts, self.close = self._runner.contexts, self._runner.close

    def collect(self, _):
        with self._working:  # a scrape that Prometheus gave up on may still be under way
            self._work()
            return self._runner.collect()

    def _work(self):
        stage, number = self._stage, next(self._rounds)
        stage.clock.advance(0.01)
        now, session = stage.clock.now(), f"cron_{cron.STOCK_SYNC}_20260101_{number:06}"
        add_row(stage, "sessions", id=session, source="cron", started_at=now, ended_at=now)
        spent = {"api_call_count": 1, "input_tokens": 900, "estimated_cost_usd": 0.25, "cost_status": "estimated"}
        add_row(stage, "session_model_usage", session_id=session, model="m", first_seen=now, last_seen=now, **spent)
        add_row(stage, "messages", session_id=session, role="tool", tool_name="terminal", timestamp=now)
        if (ago := 700 - 10 * number) > 0:
            turns.good_turn(stage, ago)
            stage.log(ago, "response ready: platform=telegram chat=1001 time=8.0s api_calls=1", level="INFO")
        stage.log(0, "tool terminal completed (0.50s, 9 chars)", "agent.tool_executor", "INFO")
        providers.gemini_refusal(stage, 0, "21.4s")
        with stage.edit(agent.FILE) as file:
            file["last_error"] = {"kind": "rate_limit", "at": now}
            for series in file["totals"]:
                series["counts"][2] += 1
                series["seconds"] += 1


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    with ExitStack() as resources:
        addresses = {DEAD: f"127.0.0.1:{free_port()}"}
        for name, scenes in SCENES.items():
            stage = set_stage(tmp_path_factory.mktemp(name), int(time.time()), *scenes)
            runner = Working(stage) if name == "troubled" else stage.runner()
            if name == "dark":  # a source that has an issue can no longer be read
                runner.scrape()
                stage.write("cron/jobs.json", "{")
            addresses[name] = resources.enter_context(closing(Served(runner))).address

        telegram, bridge = resources.enter_context(FakeTelegram()), f"127.0.0.1:{free_port()}"
        telegram.fail(telegram_faults.PROXY_PAGE, "editMessageText", times=1)
        env = telegram.env | {"HERMES_BRIDGE_LISTEN": bridge, "HERMES_BRIDGE_TELEGRAM_COMMANDS": "true"}
        resources.enter_context(start_bridge("run", "--period=1s", f"--exporter=http://{addresses['well']}", env=env))

        config = scrape_config([bridge], job="hermes-bridge")
        targets = [{"targets": [address], "labels": {"instance": name}} for name, address in addresses.items()]
        config["scrape_configs"].append({"job_name": "hermes", "static_configs": targets})
        server = resources.enter_context(Prometheus(tmp_path_factory.mktemp("prometheus"), config))
        server.wait_for_series("count(sum_over_time(up[5m]) >= 5) == 5")
        server.wait_for_series("rate(hermes_bridge_failures_total[5m])")
        yield server


def filled(text, instance):
    """What Grafana sends for this installation with all its profiles."""
    values = {"job": "hermes", "instance": instance, "profile": ".*", "__rate_interval": "2m", "__range": "1h"}
    return re.sub(r"\$(\w+)", lambda found: values[found[1]], text)


def run(prometheus, target, instance):
    expression = filled(target["expr"], instance)
    if target["instant"]:
        return prometheus.query(expression)
    form = {"query": expression, "start": time.time() - 5, "end": time.time(), "step": 1}
    answer = prometheus.request("POST", "/api/v1/query_range", data=form).json()
    assert answer["status"] == "success", f"{expression}: {answer}"
    return [Series(each["metric"], float(each["values"][-1][1])) for each in answer["data"]["result"]]


def choices(uid):
    return [".*"] if uid == "hermes-fleet" else list(SCENES)


def shown(prometheus, uid, title, instance):
    """The words or numbers of a panel of one query."""
    found = panel(uid, title)
    [target] = found["targets"]
    mappings = found["fieldConfig"]["defaults"]["mappings"]
    values = [series.value for series in run(prometheus, target, instance)]
    return [mappings[0]["options"][f"{value:g}"]["text"] for value in values] if mappings else values


def problems_of(found, target, answers):
    rows = [series for answer in answers for series in answer]
    if not rows:
        yield "no data"
    if not all(math.isfinite(series.value) for series in rows):
        yield "not a number"
    legend = re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", ""))
    # An account-wide limit has no scope.
    if rows and (lacking := set(legend) - {"scope"} - {label for series in rows for label in series.labels}):
        yield f"no label {lacking}"
    for answer in answers if found["type"] != "table" else ():
        if len({tuple(map(series.labels.get, legend)) for series in answer}) < len(answer) and legend:
            yield "two series share a legend"


@pytest.mark.parametrize("uid", DASHBOARDS)
def test_every_query_of_every_panel_returns_data_with_the_labels_of_its_legend(prometheus, uid):
    problems = [
        f"{found['title']}, {target['refId']}: {problem}"
        for found in panels(DASHBOARDS[uid])
        for target in found["targets"]
        for problem in problems_of(found, target, [run(prometheus, target, instance) for instance in choices(uid)])
    ]
    assert problems == []


def test_every_selector_of_every_panel_and_rule_matches_a_series(prometheus):
    queries = [target["expr"] for each in DASHBOARDS.values() for found in panels(each) for target in found["targets"]]
    selectors = {each for text in [*queries, *(rule["expr"] for rule in RULES)] for each in SELECTOR.findall(text)}
    anywhere = {filled(selector.replace('instance="', 'instance=~"'), ".*") for selector in selectors}
    assert len(anywhere) > 100
    assert [selector for selector in sorted(anywhere) if not prometheus.query(selector)] == []


@pytest.mark.parametrize("uid", DASHBOARDS)
def test_every_variable_offers_what_there_is(prometheus, uid):
    offered = {}
    for variable in DASHBOARDS[uid]["templating"]["list"]:
        if variable["type"] == "query":
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            match = {"match[]": filled(selector, choices(uid)[0])}
            offered[variable["name"]] = prometheus.request("GET", f"/api/v1/label/{label}/values", params=match).json()
    expected = {"job": ["hermes"], "instance": sorted([*SCENES, DEAD]), "profile": ["default"]}
    assert {name: answer["data"] for name, answer in offered.items()} == expected


@pytest.mark.parametrize(
    ("instance", "status", "gateway", "doing"),
    [
        ("well", "healthy", ["up"], ["idle"]),
        ("troubled", "warning", ["up"], ["busy"]),
        ("down", "critical", ["down"], ["offline"]),
        (DEAD, "unreachable", [], []),
    ],
)
def test_the_overview_says_what_is_so(prometheus, instance, status, gateway, doing):
    assert shown(prometheus, "hermes-overview", "Status", instance) == [status]
    assert shown(prometheus, "hermes-overview", "Gateway", instance) == gateway
    assert shown(prometheus, "hermes-overview", "Agent", instance) == doing


def test_the_fleet_counts_each_installation_once(prometheus):
    expected = {"Healthy": [1], "Warning": [2], "Critical": [1], "Unreachable": [1], "Unknown": [0]}
    assert {title: shown(prometheus, "hermes-fleet", title, ".*") for title in expected} == expected


def test_a_dead_installation_has_a_status_and_no_other_value(prometheus):
    answering = {
        found["title"]
        for uid in DASHBOARDS.keys() - {"hermes-fleet"}
        for found in panels(DASHBOARDS[uid])
        for target in found["targets"]
        if "hermes_bridge_" not in target["expr"] and run(prometheus, target, DEAD)
    }
    assert answering == {"Status", "Status over time"}
