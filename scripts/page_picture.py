"""Takes the README's picture of the page: `python -m scripts.page_picture`. It needs Chromium."""

import base64
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from zoneinfo import ZoneInfo

from playwright.sync_api import Browser, sync_playwright

from bridge.demo.past import MadeUpPast
from bridge.page.access import new_link
from bridge.page.site import PageSite
from exporter.base.addresses import Address
from exporter.base.clock import SetClock
from exporter.base.http_server import Server

PICTURE = Path(__file__).parents[1] / "docs" / "page.png"
_NOW = datetime(2026, 9, 24, 21, 40, tzinfo=ZoneInfo("UTC"))
_NO_CALLING_HOME = ("--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync")
_SHEET = """<body style="margin: 0; padding: 24px; display: flex; gap: 24px; align-items: start">
<img src="data:image/png;base64,{}" width="1040" style="border: 1px solid #d0d4de; border-radius: 12px">
<img src="data:image/png;base64,{}" width="390" style="border: 7px solid #343a4a; border-radius: 32px">"""


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        program, flags = shutil.which("chromium"), ["--disable-gpu", "--no-first-run", *_NO_CALLING_HOME]
        with closing(playwright.chromium.launch(executable_path=program, args=flags)) as browser:
            yield browser


def main() -> None:
    clock = SetClock(now := _NOW.timestamp())
    with TemporaryDirectory() as folder, closing(MadeUpPast(Path(folder), now, ZoneInfo("UTC"))) as past:
        past.record(days=31)
        site = PageSite(past.settings, Path(folder), clock, lambda: past.snapshot(now))
        with Server(Address("127.0.0.1", 0), "", site.routes()) as server, chromium() as browser:
            page = browser.new_page(viewport={"width": 1040, "height": 950}, device_scale_factor=1.5)
            page.goto(new_link(Path(folder), f"http://{server.address}", now))
            page.wait_for_selector("#view")
            shots = [page.screenshot()]
            page.set_viewport_size({"width": 390, "height": 938})
            page.emulate_media(color_scheme="dark")
            page.get_by_role("link", name="Spend", exact=True).click()
            page.wait_for_selector(".chart")
            shots.append(page.screenshot())
            sheet = browser.new_page(viewport={"width": 1518, "height": 1000}, device_scale_factor=1.5)
            sheet.set_content(_SHEET.format(*(base64.b64encode(shot).decode() for shot in shots)))
            sheet.screenshot(path=PICTURE, omit_background=True)


if __name__ == "__main__":
    main()
