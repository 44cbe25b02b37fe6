"""The time that one of the plugin's hooks adds to a turn, with its writer at work: `python -m benchmarks.hooks`."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from exporter.plugin import record
from exporter.plugin.hooks import attach
from exporter.probes.plugin.files import parse_process

_TURNS = 1000
_PAUSE = 0.001
"""Between hooks, so that each one has to wake the writer, as in a real turn."""
_TARGET_MICROSECONDS = 50


def _turn(number: int) -> Iterator[tuple[str, dict[str, object]]]:
    """The arguments of Hermes 0.19, with a long conversation."""
    history = [{"role": "user", "content": "x" * 2000}] * 200
    ids: dict[str, object] = {"session_id": "session", "task_id": "task", "turn_id": f"turn-{number}"}
    turn = ids | {"model": "model", "platform": "telegram", "telemetry_schema_version": "hermes.observer.v1"}
    call = turn | {"api_request_id": "api", "provider": "custom", "base_url": "", "api_mode": "chat_completions"}
    call |= {"api_call_count": 1, "message_count": 200, "started_at": time.time(), "middleware_trace": []}
    said = {"user_message": "x" * 2000, "conversation_history": history}
    tool = ids | {"tool_name": "terminal", "args": {"command": "ls"}, "tool_call_id": "call", "api_request_id": "api"}
    yield "pre_llm_call", turn | said | {"is_first_turn": False, "sender_id": "1"}
    yield "pre_api_request", call | said | {"approx_input_tokens": 100_000, "request": {"body": {"messages": history}}}
    yield "post_api_request", call | {"api_duration": 1.2, "finish_reason": "stop", "usage": {"total_tokens": 100_050}}
    yield "pre_tool_call", tool
    yield "post_tool_call", tool | {"result": "x" * 50_000, "duration_ms": 30, "status": "ok", "error_type": None}
    yield "on_session_end", turn | {"completed": True, "interrupted": False}


def measure(folder: Path) -> dict[str, list[float]]:
    """Microseconds for each call, by hook."""
    hooks: dict[str, Callable[..., None]] = {}
    attach(SimpleNamespace(register_hook=hooks.__setitem__, register_command=lambda *_: None), folder)
    times = defaultdict(list)
    for number in range(_TURNS):
        for hook, arguments in _turn(number):
            started = time.perf_counter()
            hooks[hook](**arguments)
            times[hook].append((time.perf_counter() - started) * 1e6)
            time.sleep(_PAUSE)
    hooks["on_session_finalize"](reason="shutdown")
    (file,) = (folder / record.STATUS_FOLDER).glob("*.json")
    counted = sum(sum(each.counts) for each in parse_process(file.read_bytes()).totals if each.kind == record.TURNS)
    if counted != _TURNS:
        raise SystemExit(f"the plugin recorded {counted} of {_TURNS} turns, so these times mean nothing")
    return times


def main() -> None:
    with TemporaryDirectory() as folder:
        times = measure(Path(folder))
    times["all"] = [each for one_hook in times.values() for each in one_hook]
    print(f"{'hook':<18}{'median µs':>10}{'p99 µs':>10}")
    for hook, taken in times.items():
        print(f"{hook:<18}{statistics.median(taken):>10.1f}{statistics.quantiles(taken, n=100)[-1]:>10.1f}")
    print(f"target: a median under {_TARGET_MICROSECONDS} µs")


if __name__ == "__main__":
    main()
