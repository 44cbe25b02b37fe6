"""The page of a real bridge, in a real Chromium."""

import json
import re
import time
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from bridge.demo.past import MadeUpPast
from bridge.demo.show import demo_snapshot
from exporter.base.clock import HOUR, Clock
from scripts.page_picture import chromium
from tests.support.history import Past
from tests.support.homes import copy_home
from tests.support.page import RANGES, VIEWS, Visitor, figures_in
from tests.support.programs import free_port, run_bridge, start_bridge
from tests.support.tools import tool

MARKUP = '<img src=x onerror="alert(1)">'
NAMES = (MARKUP, "每日新闻摘要与市场分析报告", "تقرير المبيعات اليومي (v2)", "long" * 15)
SCREENS = {"phone": (360, "dark"), "desktop": (1280, "light")}
expect.set_options(timeout=60_000)
pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def browser():
    tool("chromium")
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def installation(tmp_path_factory):
    """A home that an engine wrote, and a made-up month before it."""
    folder, port = tmp_path_factory.mktemp("page"), free_port()
    home = copy_home("stores-0.19.0", folder)
    stored = json.loads((home / "cron/jobs.json").read_text())
    for job, name in zip(stored["jobs"], NAMES, strict=False):
        job["name"] = name
    (home / "cron/jobs.json").write_text(json.dumps(stored))
    (state := folder / "state").mkdir(mode=0o700)
    with closing(MadeUpPast(state, time.time() - HOUR / 2, None)) as past:
        past.record(days=31)
    env = {"HERMES_HOME": home, "HERMES_BRIDGE_STATE_DIR": state, "HERMES_BRIDGE_LISTEN": f"127.0.0.1:{port}"}
    return SimpleNamespace(env=env | {"HERMES_EXPORTER_STATE_DIR": folder / "exporter"}, port=port)


@contextmanager
def running(installation):
    with start_bridge("run", env=installation.env) as bridge:
        bridge.wait_for_port(installation.port)
        yield bridge


@contextmanager
def visit(browser, link, screen="desktop", expected="$^"):
    """Signed in. Any complaint of the browser but those `expected`, and any request to another host, fails it."""
    (width, scheme), origin, complaints = SCREENS[screen], link.partition("/page/")[0], []
    options = {"viewport": {"width": width, "height": 800}, "color_scheme": scheme, "has_touch": screen == "phone"}
    with closing(browser.new_context(**options)) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.on("dialog", lambda dialog: complaints.append("a dialog") or dialog.dismiss())
        page.on("request", lambda sent: sent.url.startswith(f"{origin}/") or complaints.append(sent.url))
        page.goto(link)
        expect(page.locator("#view")).to_be_visible()
        yield page
    assert [each for each in complaints if not re.search(expected, each)] == []


def link_of(installation):
    done = run_bridge("open", "--print", env=installation.env)
    assert done.returncode == 0 and not done.stderr, done.stderr
    return done.stdout.strip()


def follow(page, target):
    with page.expect_navigation():
        target.click()


def go(page, name, within="Views"):
    follow(page, page.get_by_role("navigation", name=within).get_by_role("link", name=name))


def check(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
    found = Axe().run(page)
    assert found.violations_count == 0, f"{page.url}\n{found.generate_report()}"


@pytest.mark.parametrize("screen", SCREENS)
def test_an_owner_signs_in_sees_every_view_and_range_and_signs_out(browser, installation, screen):
    with running(installation), visit(browser, link := link_of(installation), screen, "status of 403") as page:
        expect(page.locator("h1")).to_contain_text("attention")
        assert "#" not in page.url and page.evaluate("document.cookie") == ""
        check(page)
        for view in VIEWS[1:]:
            go(page, view)
            for length, bars in zip(RANGES, (25, 8, 31, 53), strict=True):
                go(page, length, "Range")
                expect(page.locator(".switch [aria-current]").first).to_have_text(length.capitalize())
                assert view == "jobs" or page.locator(".chart [data-tip]").count() == pytest.approx(bars, abs=1)
            check(page)

        go(page, "month", "Range")
        bar = page.locator(".chart [data-tip]").nth(5)
        bar.tap() if screen == "phone" else bar.hover()
        expect(page.locator("#tip")).to_contain_text(re.compile(r"Model: [\d.]+s"))
        page.mouse.move(0, 0)
        page.locator(".chart").focus()
        page.keyboard.press("Escape")
        for _ in range(3):
            page.keyboard.press("ArrowLeft")
        expect(page.locator("#tip")).to_have_text(page.locator(".chart [data-tip]").nth(-3).get_attribute("data-tip"))

        go(page, "jobs")
        assert set(NAMES) <= set(page.locator("h3 bdi").all_inner_texts()) and not page.locator("img").count()

        go(page, "incidents")
        page.get_by_label("Kind").select_option("provider_failing")
        follow(page, page.get_by_role("button", name="Filter"))
        follow(page, page.locator(".timeline a"))
        page.goto(address := page.url)
        expect(page.locator("article")).to_contain_text("OpenRouter has no credit left (HTTP 402, acme/large-1).")
        check(page)

        follow(page, page.get_by_role("button", name="Sign out"))
        page.goto(address)
        expect(page.locator("h1")).to_have_text("You are signed out")
        check(page)
        page.goto(link)
        expect(page.locator("h1")).to_have_text("This link no longer works")
        page.goto(link_of(installation))
        expect(page.locator("#view")).to_be_visible()


def test_the_page_turns_grey_while_its_bridge_is_away_and_closes_when_all_are_signed_out(browser, installation):
    expected = "ERR_CONNECTION_|ERR_EMPTY_RESPONSE|status of 403"
    with running(installation) as first, visit(browser, link_of(installation), expected=expected) as page:
        first.kill()
        expect(page.get_by_role("alert")).to_contain_text(re.compile(r"No answer from the bridge since \w+ \d+ \d\d:"))
        expect(page.locator("main")).to_have_css("filter", "grayscale(1)")
        expect(page.locator(".hero")).to_be_hidden()
        assert "no bridge is running" in run_bridge("open", env=installation.env).stderr
        with running(installation):
            expect(page.locator(".hero")).to_be_visible()
            expect(page.get_by_role("alert")).to_be_hidden()

            report = json.loads(run_bridge("report", "--since", "7d", "--format", "json", env=installation.env).stdout)
            go(page, "spend")
            go(page, "week", "Range")
            shown = figures_in(page.content())
            assert shown == {
                "Estimated spend": report["cost_usd"],
                "Model calls": report["calls"],
                "Tokens": report["tokens"],
            }

            over_ssh = run_bridge("open", env=installation.env | {"SSH_CONNECTION": "10.0.0.2 5000 10.0.0.9 22"})
            assert re.search(rf"ssh -N -L (127.0.0.1:{installation.port}):\1 \w+@10.0.0.9$", over_ssh.stderr)
            assert run_bridge("open", "--sign-out", env=installation.env).stdout.startswith("Signed out")
            expect(page.locator("h1")).to_have_text("You are signed out")


def test_a_fleet_leads_to_the_views_of_each_installation(browser, tmp_path):
    fleet = demo_snapshot("fleet", time.time())
    with (
        Past(tmp_path, period="1h", look_every="1h") as past,
        Visitor(past.settings, Clock(), lambda: fleet) as site,
        visit(browser, site.link(), "phone") as page,
    ):
        expect(page.locator(".member a").first).to_contain_text("office")
        check(page)
        page.get_by_role("searchbox").fill("gard")
        follow(page, page.get_by_role("button", name="Search"))
        follow(page, page.locator(".member a"))
        go(page, "jobs")
        expect(page.locator(".brand")).to_contain_text("garden")
        expect(page.locator(".job").first).to_contain_text("Cron run failed")


def test_the_demo_serves_a_month_with_no_hermes_and_leaves_nothing(browser, user_home):
    with start_bridge("demo", "--serve") as demo:
        link = demo.wait_for(lambda: re.search(r"http://\S+\n", demo.output), "the link")[0].strip()
        with visit(browser, link) as page:
            expect(page.locator(".brand")).to_contain_text("DEMO")
            for view in VIEWS:
                go(page, view)
                assert not page.locator(".empty, b.none").count(), view
        assert demo.stop() == 0 and not list(user_home.rglob("*.*"))


def test_a_real_agents_turns_tools_and_job_runs_reach_the_page(browser, make_gateway, tmp_path):
    gateway, port = make_gateway(), free_port()
    good, bad = gateway.add_cron_job("digest"), gateway.add_cron_job("sync", script="exit 3")
    gateway.start()
    env = {
        "HERMES_HOME": gateway.home,
        "HERMES_BRIDGE_STATE_DIR": tmp_path,
        "HERMES_BRIDGE_LISTEN": f"127.0.0.1:{port}",
    }
    installation = SimpleNamespace(env=env | {"HERMES_BRIDGE_PERIOD": "1s"}, port=port)
    with running(installation) as bridge, visit(browser, link_of(installation)) as page:

        def shows(view, selector, pattern):
            page.goto(f"http://127.0.0.1:{port}/page/{view}")
            bridge.wait_for(
                lambda: page.reload() and re.search(pattern, page.inner_text(selector)), pattern, timeout=180
            )

        gateway.ask("RUN echo first")  # so that every counter has begun
        shows("speed", ".tiles", r"mean of 1|no answers")
        gateway.ask("RUN sleep 2")
        gateway.run_cron_job(good)
        gateway.run_cron_job(bad)
        shows("speed", "main", r"terminal\s+[12]\s+0\s")
        shows("speed", ".tiles", r"Tools\s+[1-9][\d.]*s")
        shows("jobs", ".job", r"sync[\s\S]+Cron run failed")
        shows("jobs", ".tiles", r"Runs\s+2\s+Failed runs\s+1")
        assert [page.locator(f".job i.{outcome}").count() for outcome in ("ok", "failed")] == [1, 1]
        shows("spend", "main", r"mock-model")
        shows("now", "main", r"exit code 3|exit 3")
