"""Whether a healthy gateway in everyday use raises anything: `python -m benchmarks.healthy`, after `make test`."""

import importlib
import itertools
import json
import re
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from exporter.hermes.logpattern import TESTED

# The tests' rigs carry no types.
_gateways = importlib.import_module("tests.support.gateway")
_engines = importlib.import_module("tests.support.gateway_engine")
_owners = importlib.import_module("tests.support.owner")

_LOOK_EVERY, _LOOKS_BETWEEN, _LONGEST_WAIT = 5.0, 4, 180
_CONFIG = {"approvals": {"destructive_slash_confirm": False}, "telegram": {"require_mention": True}}
_LONG_TOOLS = {"TERMINAL_MAX_FOREGROUND_TIMEOUT": "86400", "HERMES_CONCURRENT_TOOL_TIMEOUT_S": "0"}
_MENTION = "@test_status_bot"
_LONG_TOOL = 0.4
"""Of the whole time."""
_LIVES: tuple[tuple[float, dict[str, object]], ...] = (
    (0.25, {}),
    (0.5, {"streaming": {"enabled": True}}),
    (0.25, {"streaming": {"enabled": False}, "display": {"busy_input_mode": "queue"}}),
)
_PROOFS = {
    "streamed replies": "Suppressing normal final send",
    "queued turns": "Queued follow-up",
    "/stop": "(stop_command)",
    "/new": "(session_reset)",
    "failed commands": "Tool terminal returned error",
    "silent runs": "agent returned [SILENT]",
}
"""What the engine logs when it has really done each."""


class _User:
    """Each method yields whenever it is time for a look."""

    def __init__(self, gateway: Any) -> None:
        self._gateway = gateway

    def logged(self) -> str:
        return "".join(file.read_text() for file in sorted(self._gateway.home.glob("logs/agent.log*")))

    def live(self, seconds: float) -> Iterator[str]:
        gateway = self._gateway
        gateway.add_cron_job("digest", prompt="RUN echo news", schedule="every 2m", deliver="telegram")
        gateway.add_cron_job("silent", prompt="SAY [SILENT]", schedule="every 3m", deliver="telegram")
        gateway.add_cron_job("script", script="echo fine", schedule="every 3m")
        uses = itertools.cycle((self._chat, self._fail, self._cut_in, self._stop, self._group, self._fail, self._new))
        for number, (share, config) in enumerate(_LIVES):
            if number:
                gateway.stop()
            gateway.configure(config)
            gateway.start()
            yield "starts"
            until = time.monotonic() + share * seconds
            if share > _LONG_TOOL:  # in a chat of its own, so that the rest goes on beside it
                call = json.dumps({"command": f"sleep {_LONG_TOOL * seconds:.0f}", "timeout": int(seconds)})
                self._write(f"{_MENTION} RUN @terminal {call}", group=-2)
            while time.monotonic() < until:
                use = next(uses)
                yield from use()
                yield use.__name__.strip("_")
                for _ in range(_LOOKS_BETWEEN):
                    time.sleep(_LOOK_EVERY)
                    yield "idle"
            if share > _LONG_TOOL:
                yield from self._wait(lambda: "response ready: platform=telegram chat=-2 " in self.logged())

    def _write(self, text: str, group: int = 0) -> None:
        fields: dict[str, object] = {"chat": {"id": group, "type": "supergroup", "title": "Group"}} if group else {}
        if text.startswith(_MENTION):
            fields["entities"] = [{"type": "mention", "offset": 0, "length": len(_MENTION)}]
        self._gateway.telegram.receive(text, **fields)

    def _wait(self, is_done: Callable[[], bool]) -> Iterator[str]:
        deadline = time.monotonic() + _LONGEST_WAIT
        while not is_done():
            if time.monotonic() > deadline:
                raise click.ClickException("the gateway did not do what it was asked")
            time.sleep(1)
            yield "busy"

    def _say(self, text: str, until: str = "response ready", group: int = 0) -> Iterator[str]:
        before = self.logged().count(until)
        self._write(text, group)
        yield from self._wait(lambda: self.logged().count(until) > before)

    def _chat(self) -> Iterator[str]:
        yield from self._say("RUN echo one RUN date")

    def _fail(self) -> Iterator[str]:
        for _ in range(3):
            yield from self._say("RUN ls /nonexistent RUN grep nothing /dev/null RUN nosuchprogram")

    def _cut_in(self) -> Iterator[str]:
        yield from self._say("RUN sleep 8", "platform=telegram history=")
        time.sleep(2)
        self._write("and another thing")
        yield from self._say("and a third")

    def _stop(self) -> Iterator[str]:
        yield from self._say("RUN sleep 60", "platform=telegram history=")
        time.sleep(2)
        yield from self._say("/stop", _PROOFS["/stop"])

    def _group(self) -> Iterator[str]:
        yield from self._say(f"{_MENTION} hello", group=-1)
        self._write("not meant for the agent", group=-1)

    def _new(self) -> Iterator[str]:
        yield from self._say("/new", _PROOFS["/new"])


@click.command()
@click.argument("version", type=click.Choice(TESTED), default=TESTED[0])
@click.option("--minutes", type=click.FloatRange(0.1), default=30, show_default=True)
def main(version: str, minutes: float) -> None:
    """Use a gateway in every healthy way, and restart it twice. The exit status is 1 if any look was not green."""
    done: Counter[str] = Counter()
    raised: Counter[str] = Counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        _gateways.Gateway(Path(folder, "hermes"), _engines.Engine(version), config=_CONFIG, env=_LONG_TOOLS) as gateway,
        closing(_owners.Owner(gateway)) as owner,
    ):
        user = _User(gateway)
        for step in user.live(minutes * 60):
            done[step] += 1
            seen = owner.look()
            found = [" ".join(issue) for issue in seen.issues()] or ([] if seen.health == "healthy" else ["no data"])
            if not raised.keys() >= set(found):
                print(seen.screen, flush=True)
            raised.update(found)
        log = user.logged()
        facts = {what: log.count(words) for what, words in _PROOFS.items()}
        facts["seconds of the longest tool"] = max(map(int, re.findall(r"tool terminal completed \((\d+)", log)))
        facts["cron runs"] = len(list(gateway.home.glob("cron/output/*/*.md")))
        facts |= {f"turns {row.label('outcome')}": int(row.value) for row in seen.rows("hermes_turns_total")}
    print(f"Hermes {version}, {minutes:g} minutes, {done.total()} looks: {dict(done)}\n{facts}")
    print(f"Raised, in so many looks: {dict(raised) or 'nothing'}")
    if missed := [what for what in _PROOFS if not facts[what]]:
        raise click.ClickException(f"the run had no {', '.join(missed)}; make it longer")
    raise SystemExit(bool(raised))


if __name__ == "__main__":
    main()
