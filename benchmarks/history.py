"""History after a busy year: `python -m benchmarks.history [DAYS]`."""

import importlib
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest import mock

from benchmarks.measure import cost_of_command, median, plain_env
from exporter.base.clock import DAY, HOUR, MINUTE

# The tests' rigs carry no types.
_rig = importlib.import_module("tests.support.history")
_page = importlib.import_module("tests.support.page")

_FINE_DAYS = 9


def _live(past: Any, days: float) -> tuple[list[float], int, int]:
    """How long each look of the last days took, the largest size, and the reports sent."""
    life, inbox, end = _rig.BusyLife(past), _rig.Inbox(past), past.now + days * DAY
    looks, largest = [], 0
    while (left := end - past.now) > 0:
        # What is older than a week is thinned to hours, however often it was looked at.
        step = HOUR if left > _FINE_DAYS * DAY else MINUTE
        past.clock.advance(step)
        life()
        snapshot, began = past.snapshot(), time.perf_counter()
        past.writer.observe(snapshot)
        looks += [time.perf_counter() - began] if step == MINUTE else []
        largest = max(largest, past.size())
        if past.now % HOUR < MINUTE or step == HOUR:
            _rig.send_due(past, inbox)
        if left % (11 * DAY) < step and step == HOUR:
            past.away(5 * HOUR)
    return looks, largest, len(inbox.messages)


def _idle_look(past: Any) -> float:
    snapshot, began = past.snapshot(), time.perf_counter()
    for _ in range(1000):
        past.writer.observe(snapshot)
    return (time.perf_counter() - began) / 1000


def _views(past: Any) -> list[str]:
    """Over HTTP: the median of five, and in brackets their mean processor time, the client's included."""
    rows, snapshot = [], past.snapshot()
    with _page.Visitor(past.settings, past.clock, lambda: snapshot) as visitor:
        visitor.sign_in()
        for view in _page.VIEWS:
            cells, largest = [], 0
            for length in _page.RANGES:
                began = time.process_time()
                answers = [visitor.client.get(f"{view}?range={length}").raise_for_status() for _ in range(5)]
                waited = statistics.median(each.elapsed.total_seconds() for each in answers)
                cells.append(f"{waited * 1000:.0f} ms ({(time.process_time() - began) / 5 * 1000:.0f})")
                largest = max(largest, len(answers[0].content))
            rows.append(f"| {view.capitalize()} | {' | '.join(cells)} | {largest / 1000:.0f} kB |")
    return ["| View | Day | Week | Month | Year | Largest |", "|---" * 6 + "|", *rows]


def main() -> None:
    days = float(sys.argv[1]) if sys.argv[1:] else 365
    with tempfile.TemporaryDirectory() as folder:
        start, reports = time.time() - days * DAY, {"daily": "08:00", "weekly": "mon 08:00"}
        with (
            _rig.Past(Path(folder), now=start, timezone="Europe/Berlin", period="1h", report=reports) as past,
            mock.patch.dict(sys.modules, matplotlib=None),  # hundreds of charts would only take time
        ):
            looks, largest, sent = _live(past, days)
            idle, views = _idle_look(past), _views(past)
        report = [
            sys.executable,
            "-m",
            "bridge",
            "report",
            "--since",
            "30d",
            "--exporter",
            "http://127.0.0.1:1/metrics",
        ]
        env = plain_env(Path(folder)) | {"HERMES_BRIDGE_STATE_DIR": folder, "PYTHONPATH": str(Path.cwd())}
        text, chart = (
            median(cost_of_command(command, env) for _ in range(5)).seconds
            for command in (report, [*report, "--chart", f"{folder}/chart.png"])
        )
    typical, slow, slowest = statistics.median(looks), statistics.quantiles(looks, n=100)[-1], max(looks)
    print(
        f"{days:g} days, {sent} scheduled reports, load {os.getloadavg()[0]:.1f}\n\n| Measurement | Figure |\n|---|---|"
    )
    print(f"| The store at its largest | {largest / 1e6:.1f} MB |")
    print(f"| A look that brings nothing new | {idle * 1000:.2f} ms |")
    print(f"| A look that writes: median, 99th percentile | {typical * 1000:.1f} ms, {slow * 1000:.1f} ms |")
    print(f"| The slowest look (the daily check of the file) | {slowest * 1000:.0f} ms |")
    print(f"| `report --since 30d` | {text:.2f} s |\n| The same with `--chart` | {chart:.2f} s |")
    print("", *views, sep="\n")


if __name__ == "__main__":
    main()
