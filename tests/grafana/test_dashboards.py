import re

import pytest

from bridge.daemon.metrics import BRIDGE_METRICS
from exporter.model.issues import Health, Severity
from exporter.model.metrics import METRICS
from exporter.model.verdicts import HEALTH, SourceState
from exporter.sources import all_sources
from grafana import looks
from grafana.generate import JSON_FOLDER, write_all
from grafana.query import of
from tests.support.dashboards import DASHBOARDS, RULES, panels

each_dashboard = pytest.mark.parametrize("dashboard", DASHBOARDS.values(), ids=DASHBOARDS)


def served():
    all_sources()
    return {*METRICS, *(metric.name for metric in BRIDGE_METRICS)}


def used():
    queries = [target["expr"] for each in DASHBOARDS.values() for panel in panels(each) for target in panel["targets"]]
    names = re.findall(r"\bhermes_\w+", " ".join([*queries, *map(str, RULES)]))
    return {re.sub(r"_(bucket|sum|count)$", "", name) for name in names}


def test_the_checked_in_json_is_what_the_code_gives(tmp_path):
    write_all(tmp_path)
    fresh, kept = ({file.name: file.read_text() for file in folder.iterdir()} for folder in (tmp_path, JSON_FOLDER))
    stale = sorted(name for name in fresh | kept if fresh.get(name) != kept.get(name))
    assert stale == [], "run `make dashboards`"


def test_no_panel_or_rule_names_a_metric_that_is_not_served():
    assert used() - served() == set()


def test_every_other_metric_is_declared_a_detail_for_the_screen():
    unused = served() - used()
    assert unused == {name for name in METRICS if METRICS[name].detail}, "add a panel, or declare `detail=True`"


def test_a_label_that_a_metric_lacks_is_refused():
    with pytest.raises(ValueError, match="hermes_health has no label state"):
        of(HEALTH, state="healthy")


def test_every_verdict_has_its_word():
    assert set(looks.STATUS.words) == {*Health, "unreachable"}
    assert set(looks.SEVERITY.words) == set(Severity)
    assert set(looks.SOURCE.words) == set(SourceState)


@each_dashboard
def test_it_has_its_variables_and_links_to_every_other(dashboard):
    assert [each["name"] for each in dashboard["templating"]["list"]] == ["datasource", "job", "instance", "profile"]
    linked = {re.match(r"/d/([\w-]+)\?", link["url"])[1] for link in dashboard["links"]}
    assert linked == set(DASHBOARDS) - {dashboard["uid"]}
    assert "id" not in dashboard


@each_dashboard
def test_panels_are_described_and_tile_the_page(dashboard):
    assert len({panel["id"] for panel in dashboard["panels"]}) == len(dashboard["panels"])
    places = [panel["gridPos"] for panel in dashboard["panels"]]
    cells = [(at["x"] + x, at["y"] + y) for at in places for x in range(at["w"]) for y in range(at["h"])]
    assert len(cells) == len(set(cells)) == 24 * max(at["y"] + at["h"] for at in places)
    for panel in panels(dashboard):
        assert panel["description"].endswith("."), panel["title"]
        assert panel["fieldConfig"]["defaults"]["unit"], panel["title"]
        assert {each["datasource"]["uid"] for each in (panel, *panel["targets"])} == {"${datasource}"}


@each_dashboard
def test_a_missing_value_is_never_zero_green_or_an_old_one(dashboard):
    for panel in panels(dashboard):
        defaults = panel["fieldConfig"]["defaults"]
        assert defaults["noValue"] in ("No data", "None reported"), panel["title"]
        assert defaults["thresholds"]["steps"][0]["color"] == "text", panel["title"]
        if panel["type"] in ("timeseries", "state-timeline"):
            assert not defaults["custom"].get("spanNulls"), panel["title"]
        else:
            assert all(target["instant"] and not target["range"] for target in panel["targets"]), panel["title"]
