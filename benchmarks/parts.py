"""The measurements, each giving rows of the table."""

import importlib
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.agent import Agent
from benchmarks.hermesd import Hermesd
from benchmarks.home import Size, build_home
from benchmarks.locks import longest_read_lock
from benchmarks.measure import Command, Cost, cost_of_command, cost_of_request, median, started
from benchmarks.ours import Ours

_stand_in = importlib.import_module("tests.support.telegram")  # the tests' strict Bot API, which has no types

_COMMANDS_ON = {"HERMES_BRIDGE_TELEGRAM_COMMANDS": "true"}
_IDLE_SECONDS, _BEAT = 180, 30
_FEW, _SOME, _MANY = 5, 7, 31
_TICKS_PER_WRITE = 10
_QUIET = 0.05  # a file that has only just changed is not trusted to be unchanged, and is read again


class Row(NamedTuple):
    what: str
    ours: str
    theirs: str = ""
    ratio: str = ""
    goal: str = ""
    goal_scale: int = 10
    """The size of the home on which the goal is judged."""


@dataclass(frozen=True)
class Bench:
    home: Path
    size: Size
    ours: Ours
    hermesd: Hermesd | None
    ticks: int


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
        yield _beside("One shot, the first ever", ours, theirs, peak)._replace(goal="12×, under 60 MB")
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
        yield _beside("Warm, after one database write", *after(agent.write), written)._replace(goal="60×")


def scrapers(bench: Bench) -> Iterator[Row]:
    with closing(Agent(bench.home)) as agent, bench.ours.resident() as serving, ThreadPoolExecutor(10) as pool:

        def ten() -> None:
            for scrape in [pool.submit(serving.scrape) for _ in range(10)]:
                scrape.result()

        one = _typical(_MANY, serving.refresh, agent.write)
        together = _typical(_MANY, lambda: cost_of_request(serving.pid, ten), agent.write)
    yield Row("Ten scrapers at once, after a write", f"{_time(together)}; one alone {_time(one)}")


def messages(bench: Bench) -> Iterator[Row]:
    """Always on a home of the base size: ten times the messages of the largest would fill gigabytes."""
    if bench.size != Size():
        return
    home = bench.home.parent / "talkative" / bench.home.name
    build_home(home, replace(bench.size, messages=10 * bench.size.messages))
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


def soak(bench: Bench) -> Iterator[Row]:
    command = [sys.executable, "-m", "benchmarks.ticker", "--config", str(bench.ours.config)]
    readings = []
    with (
        closing(Agent(bench.home)) as agent,
        _stand_in.FakeTelegram() as telegram,
        started(command, bench.ours.env | telegram.env | _COMMANDS_ON) as bridge,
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
        goal = "under 70 MB and 16 threads, flat" if when != "first" else ""
        figures = f"{memory / 1e6:.1f} MB, {descriptors} descriptors, {threads} threads"
        yield Row(f"Bridge over {bench.ticks:,} ticks: most in the {when} tenth", figures, goal=goal)


def idle(bench: Bench) -> Iterator[Row]:
    if bench.size != Size():
        return
    ours, bridge = bench.ours, Path(sys.executable).with_name("hermes-bridge")
    with (
        closing(Agent(bench.home)) as agent,
        _stand_in.FakeTelegram() as telegram,
        started(
            [bridge, "run", "--config", ours.config, "--log-level", "error"], ours.env | telegram.env | _COMMANDS_ON
        ) as child,
    ):

        def live(seconds: int) -> None:
            for _ in range(seconds // _BEAT):
                agent.beat()
                time.sleep(_BEAT)

        live(_BEAT)
        cost = cost_of_request(child.pid, lambda: live(_IDLE_SECONDS))
        child.check_running()
        share = f"{cost.cpu_seconds / cost.seconds:.2%} of a core"
        yield Row("The idle bridge, default timing", share, goal="under 0.5% of a core", goal_scale=1)
        status: Command = [bridge, "status", "--format", "line", "--config", ours.config]
        line = _time(_typical(_MANY, lambda: cost_of_command(status, ours.env)))
        yield Row("`status --format line` beside a running bridge", line, goal="under 150 ms", goal_scale=1)


PARTS = {part.__name__: part for part in (cold, warm, scrapers, messages, lock, soak, idle)}
