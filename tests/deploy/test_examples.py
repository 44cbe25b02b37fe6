"""The YAML examples of the docs, put where the docs say."""

import re
import shutil
import subprocess

import yaml

from tests.support.dashboards import DASHBOARDS, RULES
from tests.support.prometheus import promtool
from tests.support.stack import Checkout
from tests.support.tools import ROOT, tool


def example(page, containing):
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    [found] = (block for block in blocks if containing in block)
    return found


def test_the_lines_for_your_own_prometheus_load_the_rules(tmp_path):
    shutil.copytree(ROOT / "deploy" / "prometheus" / "rules", tmp_path / "hermes-rules")
    (tmp_path / "prometheus.yml").write_text(example("grafana.md", "scrape_configs"))
    done = promtool("check", "config", tmp_path / "prometheus.yml")
    assert done.returncode == 0, done.stdout
    assert sum(map(int, re.findall(r"(\d+) rules found", done.stdout))) == len(RULES)


def test_the_receiver_for_a_dead_bridge_fits_the_shipped_settings(tmp_path):
    checkout, name = Checkout(tmp_path), "deploy/alertmanager/alertmanager.yml"
    checkout.edit(name, "  - name: without-bridge\n", example("compose.md", "without-bridge"))
    done = subprocess.run([tool("amtool"), "check-config", checkout.path / name], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_override_shows_more_and_keeps_the_home(tmp_path):
    checkout = Checkout(tmp_path)
    checkout.setup(tmp_path, "--use-hermes-bot")
    (checkout.path / "docker-compose.override.yml").write_text(example("compose.md", "pid: host"))
    exporter = checkout.config()["services"]["exporter"]
    assert exporter["pid"] == "host"
    assert set(exporter["security_opt"]) == {"no-new-privileges:true", "apparmor=unconfined"}
    assert {"/hermes", "/claude"} <= {volume["target"] for volume in exporter["volumes"] if volume.get("read_only")}


def test_the_lines_for_a_channel_and_the_dead_man_reach_the_bridge(tmp_path):
    checkout = Checkout(tmp_path)
    checkout.setup(tmp_path, "--use-hermes-bot")
    page = (ROOT / "docs" / "compose.md").read_text()
    for line, key in re.findall(r"^((HERMES_BRIDGE_\w+=).*/run/channels/.*)", page, re.MULTILINE):
        checkout.edit(".env", key, line)
    passed = checkout.config()["services"]["bridge"]["environment"]
    assert yaml.safe_load(passed["HERMES_BRIDGE_CHANNELS"])[0]["url_file"] == "/run/channels/phone"
    assert passed["HERMES_BRIDGE_DEAD_MAN_NTFY_URL_FILE"] == "/run/channels/dead-man"


def test_every_rule_and_dashboard_is_documented():
    page = (ROOT / "docs" / "reference" / "prometheus.md").read_text()
    assert set(re.findall(r"`(Hermes\w+)`", page)) == {rule["alert"] for rule in RULES}
    assert set(re.findall(r"`(hermes-\w+)\.json`", page)) == set(DASHBOARDS)
