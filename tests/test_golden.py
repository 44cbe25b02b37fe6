"""Whole scrapes and screens against checked-in files. After an intended change: `make golden`, then read the diff."""

import os
import re
import time
from pathlib import Path

import pytest

from bridge.demo.show import demo_snapshot
from bridge.screen.compose import compose
from bridge.text.render import as_html
from exporter import __version__
from exporter.console.settings import settings_from
from tests.support.homes import STORES_NOW, copy_home
from tests.support.scraping import scrape_home

GOLDEN = Path(__file__).parent / "golden"
_VARIES = re.compile(r"^(?:#|hermes_source_duration_seconds).*\n", re.MULTILINE)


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
        GOLDEN.mkdir(exist_ok=True)
        (GOLDEN / name).write_text(text, encoding="utf-8")
    assert text == (GOLDEN / name).read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "now"),
    [
        ("gateway-0.19.0", 1798175360),
        ("gateway-0.22.2", 1798175360),
        ("stores-0.19.0", STORES_NOW),
        ("stores-0.22.2", STORES_NOW),
    ],
)
def test_a_sample_home(tmp_path, name, now):
    home = copy_home(name, tmp_path)
    for notebook in home.glob("**/memories/*"):
        os.utime(notebook, (now, now - 7200))
    seen = scrape_home(home, now=now, log_timezone="Europe/Berlin")
    compare(f"{name}.prom", _VARIES.sub("", seen.text))
    compare(f"{name}.txt", seen.screen)


@pytest.mark.parametrize("scene", ["healthy", "cron_failed", "gateway_down", "unknown", "exporter_down", "fleet"])
def test_a_demo_screen(scene):
    settings = settings_from({"timezone": "UTC", "bridge": {"screen": {"jobs": True}}})
    compare(f"demo-{scene}.html", as_html(compose(demo_snapshot(scene, STORES_NOW), settings)))
