"""Scrapes and screens against checked-in files. After an intended change: `make golden`, then read the diff.

Each source is read alone and has a file of its own, so adding one changes no other's.
"""

import os
import re
import time
from pathlib import Path

import pytest

from bridge.demo.scenes import set_stage
from bridge.demo.show import demo_snapshot
from bridge.screen.compose import compose
from bridge.settings import settings_from
from bridge.text.render import as_html
from exporter import __version__
from exporter.model.issues import KINDS
from exporter.model.metrics import METRICS
from exporter.sources import all_sources, declared
from tests.support.homes import STORES_NOW, copy_home
from tests.support.scraping import scrape_home, scrape_stage

GOLDEN = Path(__file__).parent / "golden"
HOMES = {
    "gateway-0.19.0": 1798175360,
    "gateway-0.22.2": 1798175360,
    "stores-0.19.0": STORES_NOW,
    "stores-0.22.2": STORES_NOW,
}
# A sample that shows the whole screen's layout. A new source need not join it.
ON_THE_DEMO_SCREENS = (
    "gateway",
    "telegram",
    "providers",
    "limits",
    "usage",
    "memory",
    "backup",
    "disk",
    "cron",
    "kanban",
)
_VARIES = re.compile(
    r"^(?:#|hermes_source_duration_seconds|hermes_exporter_|hermes_(?:health|source_state)\{.* 0\.0$).*\n", re.M
)


@pytest.fixture(autouse=True)
def machine_in_utc():
    """The samples hold times with no offset, which mean the machine's zone."""
    with pytest.MonkeyPatch.context() as environment:
        environment.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


def compare(name, text):
    text = text.replace(__version__, "VERSION").rstrip() + "\n"
    if os.environ.get("UPDATE_GOLDEN"):
        (GOLDEN / name).parent.mkdir(parents=True, exist_ok=True)
        (GOLDEN / name).write_text(text, encoding="utf-8")
    assert text == (GOLDEN / name).read_text("utf-8")


@pytest.fixture(scope="module")
def homes(tmp_path_factory):
    copies = {copy_home(name, tmp_path_factory.mktemp("golden")): now for name, now in HOMES.items()}
    for home, now in copies.items():
        for notebook in home.glob("**/memories/*"):
            os.utime(notebook, (now, now - 7200))
    return copies


@pytest.mark.parametrize("source", all_sources(), ids=lambda source: source.name)
def test_a_source_on_the_sample_homes(homes, source, tmp_path, monkeypatch):
    """One that has nothing to read in what the engines wrote is shown on its demo scenes."""
    scrapes = {
        home.name: scrape_home(home, now=now, sources=[source], log_timezone="Europe/Berlin")
        for home, now in homes.items()
    }
    if source.name not in owners_of_metrics(scrapes):
        monkeypatch.setattr("bridge.demo.scenes.all_sources", lambda: [source])
        scenes = [getattr(key, "name", key) for key in declared("demo", "SCENES").get(source.name, ())]
        scrapes = {
            f"demo {scene}": scrape_stage(set_stage(tmp_path / scene, STORES_NOW, scene))
            for scene in ("healthy", *scenes)
        }
    assert owners_of_metrics(scrapes) == {"", source.name}
    parts = (f"=== {name}\n{_VARIES.sub('', seen.text)}\n{seen.screen.rstrip()}\n" for name, seen in scrapes.items())
    compare(f"sources/{source.name}.txt", "\n".join(parts))


def owners_of_metrics(scrapes):
    return {METRICS[name].source for seen in scrapes.values() for name in re.findall(r"# TYPE (\w+)", seen.text)}


def test_every_metric_and_kind_belongs_to_a_source():
    owners = {each.source for each in (*METRICS.values(), *KINDS.values())}
    assert owners - {source.name for source in all_sources()} == {"", "any", "bridge"}


@pytest.mark.parametrize("scene", ["healthy", "cron_failed", "gateway_down", "unknown", "exporter_down", "fleet"])
def test_a_demo_screen(scene, monkeypatch):
    shown = [source for source in all_sources() if source.name in ON_THE_DEMO_SCREENS]
    monkeypatch.setattr("bridge.demo.scenes.all_sources", lambda: shown)
    settings = settings_from({"timezone": "UTC", "bridge": {"screen": {"jobs": True}}})
    compare(f"demo-{scene}.html", as_html(compose(demo_snapshot(scene, STORES_NOW), settings)))
