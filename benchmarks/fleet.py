"""A real Prometheus that scrapes many installations, and a real bridge on top."""

import asyncio
import json
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs

import httpx
import psutil

from benchmarks.measure import free_address
from bridge.demo.scenes import set_stage
from bridge.feeds.prometheus import Prometheus, fleet_query
from bridge.screen.compose import compose
from bridge.settings import settings_from
from bridge.text.render import as_html
from exporter.base.clock import Clock

_SCRAPE_INTERVAL = 30
_TICKS = 3
# Of every twenty installations, three are unwell.
_SCENES = ("cron_failed", "gateway_down", "unknown", *["healthy"] * 17)


class _World(ThreadingHTTPServer):
    """Every installation's exporter, as recorded answers of the real one, and a Bot API that keeps what it is sent."""

    request_queue_size = 1024

    def __init__(self, scrapes: dict[str, bytes]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.scrapes = scrapes
        self.dead_below = 0
        self.sent: list[str] = []
        self.edited: list[tuple[float, str]] = []

    def handle_error(self, *_: object) -> None:
        """Prometheus hangs up on a late answer, which shows in `up`."""


class _Handler(BaseHTTPRequestHandler):
    server: _World
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def do_GET(self) -> None:
        number = int(self.path.strip("/"))
        if number < self.server.dead_below:
            self._answer(b"", "text/plain", HTTPStatus.SERVICE_UNAVAILABLE)
            return
        recorded = self.server.scrapes[_SCENES[number % len(_SCENES)]]
        self._answer(recorded[: recorded.rindex(b" ")] + f" {time.time()}\n".encode(), "text/plain; version=0.0.4")

    def do_POST(self) -> None:
        form = parse_qs(self.rfile.read(int(self.headers.get("Content-Length") or 0)).decode())
        method, text = self.path.rpartition("/")[2], form.get("text", [""])[0]
        if method == "sendMessage":
            self.server.sent.append(text)
        elif method == "editMessageText":
            self.server.edited.append((time.monotonic(), text))
        message = {"message_id": len(self.server.sent), "date": 1, "chat": {"id": 1, "type": "private"}}
        result = message if text else True
        self._answer(json.dumps({"ok": True, "result": result}).encode(), "application/json")

    def log_message(self, *_: object) -> None:
        return

    def _answer(self, body: bytes, content_type: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def _record(folder: Path) -> dict[str, bytes]:
    """Of each scrape, only the metrics that a fleet's look asks for. Prometheus needs about 1 MB for each whole one."""
    scrapes, asked = {}, set(re.findall(rb"hermes_\w+", fleet_query("").encode()))
    for scene in set(_SCENES):
        with closing(set_stage(folder / scene, time.time(), scene).runner()) as runner:
            lines = runner.scrape().splitlines(keepends=True)
        scrapes[scene] = b"".join(line for line in lines if re.split(rb"[{ ]", line)[0] in asked)
    return scrapes


@contextmanager
def _running(*command: str) -> Iterator[psutil.Process]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.kill()


def _wait(what: str, done: Callable[[], object]) -> None:
    deadline = time.monotonic() + 4 * _SCRAPE_INTERVAL
    while not done():
        if time.monotonic() > deadline:
            sys.exit(f"gave up waiting for {what}")
        time.sleep(2)


def _scalar(url: str, query: str) -> float | None:
    try:
        answer = httpx.post(f"{url}/api/v1/query", data={"query": f"scalar({query})"}, trust_env=False, timeout=30)
        return float(answer.json()["data"]["result"][1])
    except (httpx.HTTPError, ValueError):
        return None


def _tick_seconds(url: str) -> tuple[float, float]:
    """From the first query to the finished HTML: the median and the slowest."""
    settings = settings_from({"bridge": {"prometheus": {"url": url}}})
    feed, times = Prometheus(settings.bridge.prometheus, {}, Clock()), []
    for _ in range(_TICKS):
        started = time.perf_counter()
        as_html(compose(asyncio.run(feed.snapshot()), settings))
        times.append(time.perf_counter() - started)
    return statistics.median(times), max(times)


def _start_prometheus(stack: ExitStack, folder: Path, world: _World, count: int) -> str:
    targets = [
        {
            "targets": [f"127.0.0.1:{world.server_port}"],
            "labels": {"instance": f"agent-{n}", "__metrics_path__": f"/{n}"},
        }
        for n in range(count)
    ]
    timing = dict.fromkeys(("scrape_interval", "scrape_timeout"), f"{_SCRAPE_INTERVAL}s")
    job = {"job_name": "hermes", **timing, "static_configs": targets}
    (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    address = free_address()
    flags = (f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data")
    stack.enter_context(_running("prometheus", *flags, f"--web.listen-address={address}"))
    _wait("every target to be scraped", lambda: _scalar(f"http://{address}", "sum(up)") == count)
    return f"http://{address}"


def _start_bridge(stack: ExitStack, folder: Path, world: _World, url: str) -> psutil.Process:
    (folder / "token").write_text("12345:" + "x" * 35)
    telegram = {"chat_id": 1, "token_file": "token", "api_url": f"http://127.0.0.1:{world.server_port}"}
    bridge = {"period": 10, "alerts": {"after": 5}, "listen": "127.0.0.1:0", "state_dir": "state", "telegram": telegram}
    (folder / "bridge.yaml").write_text(json.dumps({"bridge": bridge}))
    command = (sys.executable, "-m", "bridge", "run", "--config", f"{folder}/bridge.yaml", "--prometheus", url)
    return stack.enter_context(_running(*command))


def _peak_megabytes(process: psutil.Process) -> float:
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def measure_fleet(count: int) -> Iterator[tuple[str, str, str]]:
    """What was measured, the figures and the goal."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        world = stack.enter_context(_World(_record(folder)))
        threading.Thread(target=world.serve_forever, daemon=True).start()
        stack.callback(world.shutdown)
        url = _start_prometheus(stack, folder, world, count)
        series = _scalar(url, "sum(scrape_samples_scraped)")
        yield "Prometheus", f"{series:,.0f} series in {_resident_megabytes(url):.0f} MB", ""
        yield "A look: median, slowest", "{:.2f} s, {:.2f} s".format(*_tick_seconds(url)), "under 5 s"
        bridge = _start_bridge(stack, folder, world, url)
        _wait("the alert about those that are unwell", lambda: len(world.sent) > 1)
        before, world.dead_below = len(world.sent), count // 2
        _wait("Prometheus to miss them", lambda: _scalar(url, "sum(up)") == count - count // 2)
        edits = len(world.edited)
        _wait("their alerts", lambda: len(world.sent) > before and len(world.edited) > edits + 1)
        yield "Alerts after half of them died", str(len(world.sent) - before), ""
        yield "The bridge's peak memory", f"{_peak_megabytes(bridge):.0f} MB", "under 200 MB"


def _resident_megabytes(url: str) -> float:
    own = httpx.get(f"{url}/metrics", trust_env=False, timeout=30).text
    return float(own.partition("\nprocess_resident_memory_bytes ")[2].split()[0]) / 1e6
