"""Whether a healthy gateway in everyday use raises anything: `python -m benchmarks.healthy`, after `make test`."""

import importlib
import itertools
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from exporter.hermes.logpattern import TESTED

# The tests' rigs carry no types.
_gateways = importlib.import_module("tests.support.gateway")
_engines = importlib.import_module("tests.support.gateway_engine")
_owners = importlib.import_module("tests.support.owner")

_LOOK_EVERY, _LOOKS_PER_CHAT = 5.0, 6
_CHATS = ("hello", "RUN echo one RUN date", "RUN ls /nonexistent", "RUN sleep 2")
_RESTARTS = 2


def _use(gateway: Any, seconds: float) -> Iterator[str]:
    """Yields what has just happened, whenever it is time for a look."""
    gateway.add_cron_job("digest", prompt="RUN echo news", schedule="every 2m", deliver="telegram")
    gateway.add_cron_job("script", script="echo fine", schedule="every 3m")
    chats = itertools.cycle(_CHATS)
    for life in range(_RESTARTS + 1):
        if life:
            gateway.stop()
        gateway.start()
        yield "starts"
        until = time.monotonic() + seconds / (_RESTARTS + 1)
        while time.monotonic() < until:
            gateway.ask(next(chats), until_idle=False)
            yield "chats"
            for _ in range(_LOOKS_PER_CHAT):
                time.sleep(_LOOK_EVERY)
                yield "idle looks"


@click.command()
@click.argument("version", type=click.Choice(TESTED), default=TESTED[0])
@click.option("--minutes", type=click.FloatRange(0.1), default=30, show_default=True)
def main(version: str, minutes: float) -> None:
    """Chat, call tools, run cron jobs and restart twice. The exit status is 1 if any look was not green."""
    done: Counter[str] = Counter()
    raised: Counter[str] = Counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        _gateways.Gateway(Path(folder, "hermes"), _engines.Engine(version)) as gateway,
        closing(_owners.Owner(gateway)) as owner,
    ):
        for step in _use(gateway, minutes * 60):
            done[step] += 1
            seen = owner.look()
            found = [" ".join(issue) for issue in seen.issues()] or ([] if seen.health == "healthy" else ["no data"])
            if not raised.keys() >= set(found):
                print(seen.screen, flush=True)
            raised.update(found)
        done["cron runs"] = len(list(gateway.home.glob("cron/output/*/*.md")))
        done["turns counted as answered"] = int(seen.value("hermes_turns_total", outcome="answered"))
        done["turns counted in all"] = int(seen.value("hermes_turns_total"))
    print(f"Hermes {version}, {minutes:g} minutes: {dict(done)}\nRaised, in so many looks: {dict(raised) or 'nothing'}")
    raise SystemExit(bool(raised))


if __name__ == "__main__":
    main()
