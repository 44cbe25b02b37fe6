"""The page over real HTTP, on a `Past` or a `MadeUpPast`, for tests that need no browser.

with Visitor(past.settings, past.clock, past.snapshot) as visitor:
    visitor.sign_in()
    assert "All is well" in visitor.text("now")
"""

import html
import re

import httpx

from bridge.host.state import bridge_folder
from bridge.page.access import new_link
from bridge.page.site import PageSite
from exporter.base.addresses import Address
from exporter.base.http_server import Server

VIEWS = ("now", "incidents", "jobs", "spend", "speed")
RANGES = {"day": "24h", "week": "7d", "month": "30d", "year": "365d"}


def figures_in(page):
    """The exact values behind the tiles, by title."""
    found = re.findall(r'<small>([^<]+)</small>\s*<b><data value="([^"]+)"', page)
    return {title: float(value) for title, value in found}


class Visitor:
    def __init__(self, settings, clock, latest):
        self.folder, self.clock = bridge_folder(settings), clock
        self._server = Server(Address("127.0.0.1", 0), "", PageSite(settings, self.folder, clock, latest).routes())
        self.url = f"http://{self._server.address}"
        self.client = httpx.Client(base_url=f"{self.url}/page/", timeout=60, trust_env=False)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.close()
        self._server.close()

    def link(self):
        return new_link(self.folder, self.url, self.clock.now())

    def sign_in(self, link=None, **options):
        return self.client.post("sign-in", data={"code": (link or self.link()).partition("#")[2]}, **options)

    def page(self, address):
        answer = self.client.get(address)
        assert answer.status_code == 200, answer.text
        return answer.text

    def text(self, address):
        return " ".join(html.unescape(re.sub(r"<[^>]+>", "", self.page(address))).split())

    def tips(self, address):
        """What each mark says on hover."""
        return [html.unescape(tip) for tip in re.findall(r'data-tip="([^"]*)"', self.page(address))]
