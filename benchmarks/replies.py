"""Whether scraping slows a real gateway's replies: `python -m benchmarks.replies`, after `make test`."""

import contextlib
import importlib
import os
import statistics
import tempfile
import time
from pathlib import Path

# The tests' rigs carry no types.
_gateways = importlib.import_module("tests.support.gateway")
_load = importlib.import_module("tests.support.load")

_ROUNDS, _TURNS = 4, 10


def _reply_seconds(folder: Path, environment: dict[str, str]) -> dict[bool, list[float]]:
    """By whether it was being scraped. The two take turns, since a chat gets slower as it grows."""
    times: dict[bool, list[float]] = {False: [], True: []}
    with _gateways.Gateway(folder / "hermes", env=environment) as gateway:
        gateway.start()
        gateway.ask("hello")
        for scraped in (False, True, True, False) * (_ROUNDS // 2):
            with _load.scraped_hard(gateway.home) if scraped else contextlib.nullcontext():
                for _ in range(_TURNS):
                    started = time.perf_counter()
                    gateway.ask("hello")
                    times[scraped].append(time.perf_counter() - started)
    return times


def main() -> None:
    print("| Journal | Reply alone: median, slowest | Under 20 scrapes a second |\n|---|---|---|")
    for mode, environment in _load.JOURNAL_MODES.items():
        with tempfile.TemporaryDirectory() as folder:
            os.environ["HOME"] = folder  # for the exporter's state
            times = _reply_seconds(Path(folder), environment)
        cells = (f"{statistics.median(each) * 1000:.0f} ms, {max(each) * 1000:.0f} ms" for each in times.values())
        print(f"| {mode} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
