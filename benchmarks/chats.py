"""What a ledger of 10,000 chats costs: `python -m benchmarks.chats`."""

import importlib
import statistics
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.home import GATEWAY_SAMPLE
from exporter.sdk.stage import Stage
from exporter.sources.turns import SOURCE

# The tests' rigs carry no types.
_homes = importlib.import_module("tests.support.homes")
_scraping = importlib.import_module("tests.support.scraping")
_chat_log = importlib.import_module("tests.support.chat_log")

_CHATS, _SCRAPES = 10_000, 15
_CASES: dict[str, Callable[[Any], list[object]]] = {
    "None": lambda _: [],
    "All answered": lambda chat: chat.good,
    "Every hundredth unanswered": lambda chat: chat.good if chat.id % 100 else chat.begins,
    "All unanswered": lambda chat: chat.begins,
}


def _cpu_ms(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return 1000 * (time.process_time() - began)


def _measure(folder: Path, script: Callable[[Any], list[object]]) -> str:
    stage = Stage(folder, time.time())
    stage.home = _homes.copy_home(GATEWAY_SAMPLE.name, folder)
    stage.write("logs/agent.log", "")
    _chat_log.write(stage, [line for number in range(_CHATS) for line in script(_chat_log.Chat(number))], then=11)
    tracemalloc.start()
    with closing(_scraping.Watch(stage.home, clock=stage.clock, log_timezone="UTC")) as watch:
        for _ in range(2):  # past the scrape's deadline, which tracing would miss
            list(SOURCE.read(watch.runner.contexts()[0]))
        kept, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    with closing(_scraping.Watch(stage.home, clock=stage.clock, log_timezone="UTC")) as watch:
        first, later = _cpu_ms(watch.runner.scrape), []
        for _ in range(_SCRAPES):
            stage.clock.advance(10)
            stage.now = stage.clock.now()
            _chat_log.write(stage, _chat_log.Chat().good)
            later.append(_cpu_ms(watch.runner.scrape))
        seen = watch.scrape()
    found = f"{seen.value('hermes_turns_total'):,.0f} | {seen.value('hermes_chat_unanswered_messages'):,.0f}"
    return f"{found} | {first:,.0f} ms | {statistics.median(later):.0f} ms | {kept / 1e6:.1f} MB, {peak / 1e6:.1f} MB"


def main() -> None:
    print(f"| {_CHATS:,} chats | Turns | Unanswered | First scrape | After a turn | Heap: kept, peak |\n{'|---' * 6}|")
    with tempfile.TemporaryDirectory() as folder:
        _measure(Path(folder), _CASES["None"])  # so that no figure includes the imports
    for name, script in _CASES.items():
        with tempfile.TemporaryDirectory() as folder:
            print(f"| {name} | {_measure(Path(folder), script)} |", flush=True)


if __name__ == "__main__":
    main()
