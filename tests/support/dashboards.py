"""The checked-in dashboards and rules, as Grafana and Prometheus load them."""

import json

import yaml

from tests.support.tools import ROOT

DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in sorted((ROOT / "grafana" / "json").iterdir())}
RULES = [
    rule
    for path in sorted((ROOT / "deploy" / "prometheus" / "rules").iterdir())
    for group in yaml.safe_load(path.read_text())["groups"]
    for rule in group["rules"]
]


def panels(dashboard):
    return [panel for panel in dashboard["panels"] if panel["type"] != "row"]


def panel(uid, title):
    [found] = (each for each in panels(DASHBOARDS[uid]) if each["title"] == title)
    return found
