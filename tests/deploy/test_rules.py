import subprocess

import pytest
import yaml

from tests.support.prometheus import promtool
from tests.support.stack import Checkout
from tests.support.tools import ROOT, tool

PROMETHEUS = ROOT / "deploy" / "prometheus"
ALERTMANAGER = ROOT / "deploy" / "alertmanager" / "alertmanager.yml"
RULE_FILES = sorted(path.name for path in (PROMETHEUS / "rules").iterdir())


def rules(name):
    groups = yaml.safe_load((PROMETHEUS / "rules" / name).read_text())["groups"]
    return {rule["alert"]: rule for group in groups for rule in group["rules"]}


def amtool(*args):
    return subprocess.run([tool("amtool"), *map(str, args)], capture_output=True, text=True)


def receivers(*labels):
    done = amtool("config", "routes", "test", f"--config.file={ALERTMANAGER}", *labels)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.strip().split(","))


def test_promtool_accepts_the_settings_and_finds_every_rule_file(tmp_path):
    checkout = Checkout(tmp_path)
    checkout.setup(tmp_path, "--use-hermes-bot")
    checkout.edit("deploy/prometheus/prometheus.yml", "/run/secrets", str(checkout.path / "deploy" / "secrets"))
    done = promtool("check", "config", checkout.path / "deploy" / "prometheus" / "prometheus.yml")
    assert done.returncode == 0, done.stdout
    assert f"{len(RULE_FILES)} rule files found" in done.stdout


def test_amtool_accepts_the_settings():
    done = amtool("check-config", ALERTMANAGER)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", RULE_FILES)
def test_each_rule_is_shown_firing_and_not_firing(name):
    cases = yaml.safe_load((PROMETHEUS / "tests" / name).read_text())["tests"]
    shown = {(check["alertname"], bool(check["exp_alerts"])) for case in cases for check in case["alert_rule_test"]}
    assert shown == {(alert, fires) for alert in rules(name) for fires in (True, False)}
    done = promtool("test", "rules", PROMETHEUS / "tests" / name)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("alert", rules("verdicts.yml"))
def test_what_the_bridge_raises_itself_is_routed_only_once_handed_over(alert):
    assert receivers(f"alertname={alert}") == {"nobody"}
    assert receivers(f"alertname={alert}", "bridge_alerts=true") == {"nobody"}
    assert receivers(f"alertname={alert}", "bridge_alerts=false") == {"bridge"}


@pytest.mark.parametrize("word", ["False", "no", "N", "off", "0"])
def test_every_way_to_switch_the_bridges_alerts_off_hands_them_over(word):
    assert receivers("alertname=HermesIssueCritical", f"bridge_alerts={word}") == {"bridge"}


@pytest.mark.parametrize("alert", [*rules("trends.yml"), "HermesNotScraped", "SomeoneElsesAlert"])
def test_every_other_alert_goes_to_the_bridge(alert):
    assert receivers(f"alertname={alert}", "bridge_alerts=true") == {"bridge"}


def test_trouble_with_the_bridge_takes_a_way_around_it():
    assert receivers("alertname=HermesBridgeDown") == {"without-bridge"}
    assert receivers("alertname=HermesPinnedMessageStale") == {"without-bridge", "bridge"}
