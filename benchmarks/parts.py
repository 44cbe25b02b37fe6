"""The measurements, each giving rows of the table."""

import importlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from benchmarks.agent import Agent
from benchmarks.building import build_home
from benchmarks.fleet import measure_fleet
from benchmarks.hermesd import Hermesd
from benchmarks.home import Size
from benchmarks.locks import longest_read_lock
from benchmarks.measure import Child, Command, Cost, cost_of_command, cost_of_request, median, started
from benchmarks.ours import Ours
from exporter.collect.routes import REUSE_FOR

# The tests' rigs carry no types.
_stand_in, _discord, _plugin = (
    importlib.import_module(f"tests.support.{name}") for name in ("telegram", "discord", "plugin")
)

_COMMANDS_ON = {"HERMES_BRIDGE_TELEGRAM_COMMANDS": "true"}
_BRIDGE = Path(sys.executable).with_name("hermes-bridge")
_WARMING_UP, _IDLE_SECONDS, _BEAT = 270, 120, 30  # while it warms up, cards come to count as stuck and alerts go out
_FEW, _SOME, _MANY = 3, 7, 31
_TICKS_PER_WRITE = 10
_QUIET = 0.05  # a file that has only just changed is not trusted to be unchanged, and is read again


class Row(NamedTuple):
    what: str
    ours: str
    theirs: str = ""
    ratio: str = ""
    goal: str = ""


@dataclass(frozen=True)
class Options:
    homes: tuple[str, ...]
    scale: int | None
    ticks: int
    installations: int
    hermesd: Path | None
    """The folder of its programs."""


@dataclass(frozen=True)
class Bench:
    kind: str
    home: Path
    size: Size
    ours: Ours
    hermesd: Hermesd | None
    ticks: int


Part = Callable[[Options], Iterator[tuple[str, Row]]]


def _on_each_home(measure: Callable[[Bench], Iterator[Row]], scale: int, *, together: bool = False) -> Part:
    """`together` is for what takes long, and measures no wall time."""

    def on_one(options: Options, kind: str) -> list[tuple[str, Row]]:
        with TemporaryDirectory(prefix="hermes-benchmark-") as folder:
            home, size = Path(folder) / "hermes", Size.times(options.scale or scale)
            build_home(home, kind, size)
            os.sync()  # or the first measurements would wait for the new files to reach the disk
            theirs = Hermesd(options.hermesd, home) if options.hermesd else None
            rows = measure(Bench(kind, home, size, Ours(home), theirs, options.ticks))
            return [(f"{kind} {options.scale or scale}×", row) for row in rows]

    def part(options: Options) -> Iterator[tuple[str, Row]]:
        with ThreadPoolExecutor(len(options.homes)) as pool:
            for rows in (pool.map if together else map)(partial(on_one, options), options.homes):
                yield from rows

    return part


def _time(cost: Cost) -> str:
    return f"{cost.seconds * 1000:,.{0 if cost.seconds >= 0.1 else 1}f} ms ({cost.cpu_seconds * 1000:,.0f} CPU)"


def _megabytes(count: float) -> str:
    return f"{count / 1e6:,.{0 if count >= 1e7 else 2}f} MB"


def _beside(what: str, ours: Cost, theirs: Cost | None, extra: Callable[[Cost], str] = lambda _: "") -> Row:
    if theirs is None:
        return Row(what, _time(ours) + extra(ours))
    return Row(what, _time(ours) + extra(ours), _time(theirs) + extra(theirs), f"{theirs.seconds / ours.seconds:.1f}×")


def _typical(times: int, measure: Callable[[], Cost], before: Callable[[], object] = lambda: None) -> Cost:
    costs = []
    for _ in range(times):
        before()
        time.sleep(_QUIET)
        costs.append(measure())
    return median(costs)


def _in_turns(ours: Callable[[], Cost], theirs: Callable[[], Cost] | None) -> tuple[Cost, Cost | None]:
    """A virtual machine's speed drifts, which would spoil the ratio of two measurements taken one after the other."""
    rounds = [(ours(), theirs and theirs()) for _ in range(_FEW)]
    return median(cost for cost, _ in rounds), theirs and median(cost for _, cost in rounds if cost)


def cold(bench: Bench) -> Iterator[Row]:
    def peak(cost: Cost) -> str:
        return f", {_megabytes(cost.peak_bytes)}"

    def first() -> Cost:
        agent.beat()
        return _typical(1, bench.ours.one_shot, bench.ours.forget)

    with closing(Agent(bench.home)) as agent:
        ours, theirs = _in_turns(first, bench.hermesd.one_shot if bench.hermesd else None)
        yield _beside("One shot, the first ever", ours, theirs, peak)._replace(goal="8×, under 70 MB")
        yield _beside("One shot, later ones", _typical(_FEW, bench.ours.one_shot, agent.write), theirs, peak)


def warm(bench: Bench) -> Iterator[Row]:
    def written(cost: Cost) -> str:
        return f", {_megabytes(cost.written_bytes)} written"

    def fresh() -> Cost:
        cost = serving.refresh()
        if serving.calls != agent.calls - uncounted:
            raise RuntimeError("a scrape after a write was stale")
        return cost

    def after(change: Callable[[], object]) -> tuple[Cost, Cost | None]:
        agent.beat()
        return _in_turns(partial(_typical, _SOME, fresh, change), refresh and partial(_typical, 1, refresh, change))

    with (
        closing(Agent(bench.home)) as agent,
        bench.hermesd.resident() if bench.hermesd else nullcontext() as refresh,
        bench.ours.resident() as serving,
    ):
        uncounted = agent.calls - serving.calls
        yield _beside("Warm, nothing changed", *after(lambda: None))._replace(goal="15×")
        stale = _typical(1, fresh, lambda: time.sleep(REUSE_FOR))
        yield Row("Warm, nothing changed, every source run again", _time(stale))
        yield _beside("Warm, after one database write", *after(agent.write), written)._replace(goal="60×")


def answers(bench: Bench) -> Iterator[Row]:
    """The worst case: every job has as many outputs as Hermes keeps, each a megabyte that reports a failure."""
    output, template = bench.home / "cron/output", bench.home.parent / "answer.md"
    template.write_text(f"# Cron Job: x\n\n## Prompt\n\nSync.\n\n## Response\n\nSync failed.\n{'word ' * 200_000}")
    folders = [output / f"b{number:011x}" for number in range(bench.size.jobs)]
    for folder in folders:
        folder.mkdir(parents=True)
        for minute in range(50):
            (folder / f"2026-01-01_00-{minute:02}-00.md").hardlink_to(template)
    what = f"{bench.size.jobs} jobs with 1 MB answers"
    with closing(Agent(bench.home)):
        first = _typical(_FEW, bench.ours.one_shot, bench.ours.forget)
        yield Row(f"{what}, the first look", f"{_time(first)}, {_megabytes(first.peak_bytes)}", goal="under 4 s")
        with bench.ours.resident() as serving:
            yield Row(f"{what}, warm", _time(_typical(_MANY, serving.refresh)))
    for folder in folders:
        shutil.rmtree(folder)


def scrapers(bench: Bench) -> Iterator[Row]:
    with closing(Agent(bench.home)) as agent, bench.ours.resident() as serving, ThreadPoolExecutor(10) as pool:

        def ten() -> None:
            for scrape in [pool.submit(serving.scrape) for _ in range(10)]:
                scrape.result()

        one = _typical(_MANY, serving.refresh, agent.write)
        together = _typical(_MANY, lambda: cost_of_request(serving.pid, ten), agent.write)
    yield Row("Ten scrapers at once, after a write", f"{_time(together)}; one alone {_time(one)}")


def messages(bench: Bench) -> Iterator[Row]:
    home = bench.home.parent / "talkative" / bench.home.name
    build_home(home, bench.kind, replace(bench.size, messages=10 * bench.size.messages))
    with closing(Agent(home)) as agent, Ours(home).resident() as serving:
        yield Row("Ten times the messages: nothing changed", _time(_typical(_MANY, serving.refresh)))
        yield Row("Ten times the messages: after one write", _time(_typical(_MANY, serving.refresh, agent.write)))


def lock(bench: Bench) -> Iterator[Row]:
    ours, longest = bench.ours, 0.0
    for _ in range(_FEW):
        ours.forget()
        for _ in ("the first read", "one after a write"):
            Agent(bench.home, "DELETE").close()
            longest = max(longest, longest_read_lock(bench.home / "state.db", ours.command("--once"), ours.env))
    yield Row("Longest read lock on `state.db`", f"{longest * 1000:.1f} ms")


@contextmanager
def _everything_on(bench: Bench) -> Iterator[dict[str, str]]:
    """The plugin at work, and the variables that turn on what follows it."""
    no_hermes = bench.ours.env | {"PATH": ""}
    subprocess.run(bench.ours.command("plugin", "install"), env=no_hermes, capture_output=True, check=True)
    with _plugin.Host(bench.home) as host, _discord.FakeDiscord() as discord:
        host.whole_turn("first")
        yield {
            "HERMES_BRIDGE_NOTIFY_METHOD": "desktop",
            "HERMES_BRIDGE_DISCORD_TURN_CARDS": "true",
            "HERMES_BRIDGE_DISCORD_TOKEN": _discord.BOT_TOKEN,
            "HERMES_BRIDGE_DISCORD_API_URL": discord.url,
        }


def soak(bench: Bench) -> Iterator[Row]:
    command = [sys.executable, "-m", "benchmarks.ticker", "--config", str(bench.ours.config)]
    readings = []
    with (
        closing(Agent(bench.home)) as agent,
        _stand_in.FakeTelegram() as telegram,
        _everything_on(bench) as more,
        started(command, bench.ours.env | telegram.env | _COMMANDS_ON | more) as bridge,
    ):
        process = psutil.Process(bridge.pid)
        for _ in range(bench.ticks // _TICKS_PER_WRITE):
            agent.beat()
            agent.write()
            if int(bridge.ask(_TICKS_PER_WRITE)) != _TICKS_PER_WRITE:
                raise RuntimeError("a tick was not confirmed")
            readings.append((process.memory_info().rss, process.num_fds(), process.num_threads()))
            telegram.calls.clear()
    tenth = len(readings) // 10
    for when, some in (
        ("first", readings[:tenth]),
        ("sixth", readings[5 * tenth :][:tenth]),
        ("last", readings[-tenth:]),
    ):
        memory, descriptors, threads = map(max, zip(*some, strict=True))
        figures = f"{memory / 1e6:.1f} MB, {descriptors} descriptors, {threads} threads"
        yield Row(f"Bridge over {bench.ticks:,} ticks: most in the {when} tenth", figures, goal="under 85 MB, flat")


@contextmanager
def _running_bridge(bench: Bench, more: Mapping[str, str]) -> Iterator[tuple[Child, Agent]]:
    with closing(Agent(bench.home)) as agent, _stand_in.FakeTelegram() as telegram:
        command: Command = [_BRIDGE, "run", "--config", bench.ours.config, "--log-level", "error"]
        with started(command, bench.ours.env | telegram.env | _COMMANDS_ON | dict(more)) as child:
            while not telegram.chat.pinned:
                child.check_running()
                time.sleep(0.2)
            yield child, agent
            child.check_running()
            if telegram.chat.pinned.top_line.startswith("🟢") != (bench.kind == "healthy"):
                raise RuntimeError(f"the {bench.kind} home is shown as:\n{telegram.chat.pinned.text}")


def _idle_cost(bench: Bench, more: Mapping[str, str]) -> str:
    def live(seconds: int) -> None:
        for _ in range(seconds // _BEAT):
            agent.beat()
            time.sleep(_BEAT)

    with _running_bridge(bench, more) as (child, agent):
        live(_WARMING_UP)
        cost = cost_of_request(child.pid, lambda: live(_IDLE_SECONDS))
        memory = _megabytes(psutil.Process(child.pid).memory_info().rss)
    return f"{cost.cpu_seconds / cost.seconds:.2%} of a core, {memory}"


def idle(bench: Bench) -> Iterator[Row]:
    with _everything_on(bench) as more:
        yield Row("The idle bridge, everything on", _idle_cost(bench, more), goal="0.3%, under 85 MB")


def plain(bench: Bench) -> Iterator[Row]:
    yield Row("The idle bridge with no plugin, turn cards or notices", _idle_cost(bench, {}))


def line(bench: Bench) -> Iterator[Row]:
    status: Command = [_BRIDGE, "status", "--format", "line", "--config", bench.ours.config]
    with _running_bridge(bench, {}):
        cost = _typical(_MANY, lambda: cost_of_command(status, bench.ours.env))
    yield Row("`status --format line` beside a running bridge", _time(cost))


def fleet(options: Options) -> Iterator[tuple[str, Row]]:
    for what, figures, goal in measure_fleet(options.installations):
        yield f"{options.installations:,}", Row(what, figures, goal=goal)


PARTS: dict[str, Part] = {
    **{each.__name__: _on_each_home(each, 10) for each in (cold, warm, answers, scrapers, lock)},
    **{each.__name__: _on_each_home(each, 1) for each in (messages, line)},
    **{each.__name__: _on_each_home(each, 1, together=True) for each in (idle, plain, soak)},
    "fleet": fleet,
}
GOALS = ("cold", "warm", "idle", "soak", "fleet")
