"""`status --watch`."""

import asyncio
import os
from collections.abc import Callable, Coroutine

from bridge.host.signals import stop_on_signal
from bridge.live.display import Lines, WithScrape
from bridge.live.formats import ONE_LINE_FORMATS
from bridge.live.notify import Notifier
from bridge.live.output import OutputFile
from bridge.live.sources import LiveSource, follow
from bridge.settings import Settings
from exporter.base.clock import Clock
from exporter.model.status import Status, unknown


async def watch(settings: Settings, source: LiveSource, clock: Clock, form: str, output: OutputFile | None) -> None:
    """Ends the process on a signal, or when its reader goes away."""
    notifier = Notifier(settings.bridge.notify, clock)
    watchers: list[Callable[[Status], None]] = [notifier.see, *([output.write] if output else [])]
    works: list[Coroutine[None, None, object]] = [notifier.run(), stop_on_signal().wait()]
    if form in ONE_LINE_FORMATS:
        watchers.append(Lines(ONE_LINE_FORMATS[form]).show)
    else:
        display = WithScrape(settings, clock, as_json=form == "json")
        watchers.append(display.show)
        works.append(display.run())
    tasks = [asyncio.create_task(work) for work in (*works, follow(source, watchers))]
    (first, *_), _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    if output:
        output.write(unknown("nothing updates this file", clock.now()))
    if not isinstance(first.exception(), BrokenPipeError):
        first.result()
    os._exit(0)  # a normal exit would wait for a scrape's thread, and so for the slowest provider
