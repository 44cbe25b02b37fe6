from pathlib import Path

import click

from bridge.channels.freshness import (
    LAST_NOTICE_FORMAT,
    Age,
    Freshness,
    LastNotice,
    ScreenRecord,
    current_records,
    judge,
)
from bridge.channels.registry import Service
from bridge.cli.flags import bridge_flags
from bridge.host.state import bridge_folder
from exporter.base.clock import Clock
from exporter.base.store import Stored
from exporter.console.commandline import current_settings
from exporter.settings.schema import Settings

_VERDICTS = {Age.FRESH: ("OK", 0), Age.LATE: ("LATE", 1), Age.STALE: ("STALE", 2), Age.MISSING: ("MISSING", 2)}


@click.command("check")
@bridge_flags
@click.option("--quiet", is_flag=True, help="For a Hermes script job: print only what is news, and exit 0.")
def command(quiet: bool) -> int:
    """Say whether the pinned message is fresh. Exit 0 if so, 1 if it is late, 2 if it is stale or lost."""
    settings, now = current_settings("error"), Clock().now()
    folder = bridge_folder(settings)
    verdicts = [(_judge(*each, settings, now), *each) for each in current_records(folder, settings)]
    freshness, service, stored = max(verdicts, key=lambda verdict: verdict[0].age)
    word, exit_code = _VERDICTS[freshness.age]
    if not quiet or _is_news(freshness.age, stored.value.last_confirmed_at, folder, now):
        where = f"on {service.name}, " if len(verdicts) > 1 and exit_code else ""
        click.echo(f"{word}: {where}{freshness.text}")
    # Hermes delivers a script's output as it is; any other exit code would also mark the job as failing.
    return 0 if quiet else exit_code


def _judge(service: Service, stored: Stored[ScreenRecord], settings: Settings, now: float) -> Freshness:
    if stored.problem:
        return Freshness(Age.MISSING, f"the record {stored.path} is {stored.problem}; run `hermes-bridge doctor`")
    return judge(stored.value, stored.value.period or settings.bridge.period, now, service.advice)


def _is_news(age: Age, confirmed_at: float | None, folder: Path, now: float) -> bool:
    if age in (Age.FRESH, Age.MISSING):
        return age is Age.MISSING
    notice = Stored(folder / LAST_NOTICE_FORMAT.file_name(), LAST_NOTICE_FORMAT, writable=True)
    if not notice.value.is_due_again(confirmed_at, now):
        return False
    notice.value = LastNotice(now, confirmed_at)
    notice.save()
    return True
