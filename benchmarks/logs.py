"""What it costs to follow a log that grows 10 MB a minute: `python -m benchmarks.logs`."""

import importlib
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import cycle
from pathlib import Path

from benchmarks.home import GATEWAY_SAMPLE

# The tests' rigs carry no types.
_homes = importlib.import_module("tests.support.homes")
_scraping = importlib.import_module("tests.support.scraping")

_BYTES_A_SECOND = 10_000_000 // 60
_LOOK_EVERY, _LOOKS = 5, 36
_ROTATE_AT = {"agent.log": 5 * 2**20, "errors.log": 2 * 2**20}
_STAMP = re.compile(rb"^\d{4}-\d\d-\d\d [\d:,]{12}", re.MULTILINE)
_STORM = b' ERROR gateway.run: Worker died\nTraceback (most recent call last):\n  File "run.py", line 1\nKeyError: 1\n'


def _records() -> dict[str, list[bytes]]:
    """Without their times."""
    recorded = _STAMP.split((GATEWAY_SAMPLE / "logs" / "agent.log").read_bytes())[1:]
    return {
        "A real gateway's records, again and again": recorded,
        "Only its ends of turns": [record for record in recorded if b"Turn ended" in record],
        "Only its failed model calls": [record for record in recorded if b"API call failed" in record],
        "One short error": [_STORM],
    }


def _grow(folder: Path, records: Iterator[bytes], until: float) -> None:
    size, lines = 0, []
    while size < _BYTES_A_SECOND * _LOOK_EVERY:
        moment = datetime.fromtimestamp(until - _LOOK_EVERY + size / _BYTES_A_SECOND, UTC)
        lines.append(f"{moment:%Y-%m-%d %H:%M:%S,%f}"[:23].encode() + next(records))
        size += len(lines[-1])
    for name, limit in _ROTATE_AT.items():
        log = folder / name
        if log.stat().st_size > limit:
            log.replace(folder / f"{name}.1")
        with log.open("ab") as file:
            file.writelines(line for line in lines if name == "agent.log" or not line.startswith(b" INFO", 23))


def _share_of_a_core(folder: Path, records: Iterator[bytes] | None) -> float:
    home = _homes.copy_home(GATEWAY_SAMPLE.name, folder)
    spent = 0.0
    with closing(_scraping.Watch(home, now=time.time(), log_timezone="UTC")) as watch:
        watch.scrape()
        for _ in range(_LOOKS):
            watch.clock.advance(_LOOK_EVERY)
            if records:
                _grow(home / "logs", records, watch.clock.now())
            began = time.process_time()
            watch.runner.scrape()
            spent += time.process_time() - began
    return spent / (_LOOKS * _LOOK_EVERY)


def main() -> None:
    print(f"| What is logged | Share of a core, with a scrape every {_LOOK_EVERY} s |\n|---|---|")
    for name, records in {"Nothing": None, **_records()}.items():
        with tempfile.TemporaryDirectory() as folder:
            print(f"| {name} | {_share_of_a_core(Path(folder), cycle(records) if records else None):.2%} |", flush=True)


if __name__ == "__main__":
    main()
