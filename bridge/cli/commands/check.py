from pathlib import Path

import click

from bridge.channels.freshness import TOLD_FORMAT, Age, Freshness, Told, judge, read_record
from bridge.cli.flags import bridge_flags
from bridge.host.state import bridge_folder
from exporter.base.clock import Clock
from exporter.base.store import Stored
from exporter.console.commandline import current_settings

_VERDICTS = {Age.FRESH: ("OK", 0), Age.LATE: ("LATE", 1), Age.STALE: ("STALE", 2), Age.MISSING: ("MISSING", 2)}


@click.command("check")
@bridge_flags
@click.option("--quiet", is_flag=True, help="For a Hermes script job: print only what is news, and exit 0.")
def command(quiet: bool) -> int:
    """Say whether the pinned message is fresh. Exit 0 if so, 1 if it is late, 2 if it is stale or lost."""
    settings, now = current_settings("error"), Clock().now()
    folder = bridge_folder(settings)
    stored = read_record(folder)
    record = stored.value
    if stored.problem:
        freshness = Freshness(Age.MISSING, f"the record {stored.path} is {stored.problem}; run `hermes-bridge doctor`")
    else:
        freshness = judge(record, record.period or settings.bridge.period, now)
    word, exit_code = _VERDICTS[freshness.age]
    if not quiet or _is_news(freshness.age, record.last_confirmed_at, folder, now):
        click.echo(f"{word}: {freshness.text}")
    # Hermes delivers a script's output as it is; any other exit code would also mark the job as failing.
    return 0 if quiet else exit_code


def _is_news(age: Age, confirmed_at: float | None, folder: Path, now: float) -> bool:
    if age in (Age.FRESH, Age.MISSING):
        return age is Age.MISSING
    told = Stored(folder / TOLD_FORMAT.file_name(), TOLD_FORMAT, writable=True)
    if not told.value.is_due_again(confirmed_at, now):
        return False
    told.value = Told(now, confirmed_at)
    told.save()
    return True
