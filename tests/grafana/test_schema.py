"""The JSON against the types that Grafana publishes on npm, for the release that the stack runs."""

import json
import re
import subprocess

import pytest

from tests.support.dashboards import DASHBOARDS, panel, panels
from tests.support.tools import OUTSIDE_ENV, ROOT, tool

[RELEASE] = re.findall(r"image: grafana/grafana:(\S+)", (ROOT / "docker-compose.yml").read_text())
PLUGINS = {
    "stat": "Stat",
    "bargauge": "BarGauge",
    "timeseries": "TimeSeries",
    "state-timeline": "StateTimeline",
    "table": "Table",
}
PRELUDE = """
import type { Dashboard } from '@grafana/schema';
// JSON holds an enum's value, where TypeScript wants its member.
type Json<T> = 0 extends 1 & T ? any
  : T extends string ? `${T}`
  : T extends object ? { [K in keyof T]: Json<T[K]> } : T;
"""


@pytest.fixture(scope="module")
def complaints(tmp_path_factory):
    folder = tmp_path_factory.mktemp("schema")
    (folder / "package.json").write_text("{}")
    packages = [f"@grafana/schema@{RELEASE}", "typescript@5.9.3"]
    install = [tool("npm"), "install", "--ignore-scripts", "--no-audit", "--prefer-offline", *packages]
    done = subprocess.run(install, cwd=folder, env=OUTSIDE_ENV, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    def check(dashboards):
        (folder / "check.ts").write_text(typed(dashboards))
        flags = ["--noEmit", "--strict", "--skipLibCheck", "--module", "preserve", "--lib", "es2022"]
        command = [tool("node"), "node_modules/typescript/bin/tsc", *flags, "check.ts"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert bool(done.returncode) == bool(done.stdout), done.stderr
        return done.stdout

    return check


def typed(dashboards):
    """The dashboard's type leaves each panel's options open, so those are held to the types of its plugin."""
    lines = [PRELUDE]
    for name in PLUGINS.values():
        module = f"@grafana/schema/dist/esm/raw/composable/{name.lower()}/panelcfg/x/{name}PanelCfg_types.gen"
        lines.append(f"import type * as {name} from '{module}';")
    for dashboard in dashboards:
        lines.append(f"({json.dumps(dashboard, indent=1)}) satisfies Json<Dashboard>;")
        for each in panels(dashboard):
            plugin = PLUGINS[each["type"]]
            lines.append(f"({json.dumps(each.get('options', {}))}) satisfies Json<Partial<{plugin}.Options>>;")
            if custom := each["fieldConfig"]["defaults"].get("custom"):
                lines.append(f"({json.dumps(custom)}) satisfies Json<Partial<{plugin}.FieldConfig>>;")
    return "\n".join(lines)


def test_the_dashboards_and_their_panels_options_pass(complaints):
    assert complaints(DASHBOARDS.values()) == ""


def test_a_misspelt_key_or_word_does_not(complaints):
    text = json.dumps(DASHBOARDS["hermes-fleet"] | {"panels": [panel("hermes-fleet", "Issues by kind")]})
    slips = {"gridPos": "gridPlace", "absolute": "absolut", "showLegend": "showLegends", "spanNulls": "spanNull"}
    found = complaints([json.loads(text.replace(f'"{right}"', f'"{wrong}"')) for right, wrong in slips.items()])
    assert [wrong for wrong in slips.values() if f'"{wrong}"' not in found] == [], found
