from pathlib import Path

import click
import msgspec

from bridge.channels.apprise import ChannelSettings
from bridge.channels.freshness import Age, Freshness, ScreenRecord, current_records, judge, judge_ticks, last_run
from bridge.channels.registry import Service, all_services
from bridge.cli.flags import bridge_flags
from bridge.host.state import bridge_folder, why_unwritable
from bridge.settings import Settings, current_settings
from exporter.base.clock import HOUR, Clock
from exporter.base.store import Format, Stored

_EXIT_CODES = {Age.FRESH: 0, Age.LATE: 1}


class LastNotice(msgspec.Struct):
    """When `check --quiet` last spoke, and of which confirmation."""

    at: float | None = None
    confirmed_at: float | None = None

    def is_due_again(self, confirmed_at: float | None, now: float) -> bool:
        return self.at is None or self.confirmed_at != confirmed_at or not 0 <= now - self.at < HOUR


LAST_NOTICE_FORMAT = Format("check", 1, LastNotice)


@click.command("check")
@bridge_flags
@click.option("--quiet", is_flag=True, help="For a Hermes script job: print only what is news, and exit 0.")
def command(quiet: bool) -> int:
    """Say whether the pinned message is fresh. Exit 0 if so, 1 if it is late, 2 if it is stale or lost."""
    settings, now = current_settings("error"), Clock().now()
    folder = bridge_folder(settings)
    run = last_run(folder)
    if run.keeps_screen and (run.channels or not _has_only_alerts(settings)):
        freshness, confirmed_at = _of_screens(folder, settings, now)
    else:
        freshness, confirmed_at = judge_ticks(run, now), run.ticked_at
    if freshness.age is not Age.FRESH and (reason := why_unwritable(folder)):
        what = f"the state folder {folder} cannot be written ({reason}), so the bridge's record may be out of date"
        freshness = Freshness(Age.UNKNOWN, f"{what}; free the disk, or make the folder writable")
    elif freshness.age is Age.FRESH and run.failing:
        failing = "; ".join(f"{name} takes no alerts: {advice}" for name, advice in run.failing.items())
        reaches_nobody = not run.keeps_screen and run.failing.keys() >= set(run.channels)
        freshness = Freshness(Age.MISSING if reaches_nobody else Age.FRESH, f"{freshness.text}, but {failing}")
    if not quiet or _is_news(freshness.age, confirmed_at, folder, now):
        click.echo(f"{'OK' if freshness.age is Age.FRESH else freshness.age.name}: {freshness.text}")
    # Hermes delivers a script's output as it is; any other exit code would also mark the job as failing.
    return 0 if quiet else _EXIT_CODES.get(freshness.age, 2)


def _has_only_alerts(settings: Settings) -> bool:
    return bool(settings.bridge.listed(ChannelSettings)) and not any(
        service.is_set_up(settings) for service in all_services()
    )


def _of_screens(folder: Path, settings: Settings, now: float) -> tuple[Freshness, float | None]:
    """The worst, and when it was last confirmed."""
    verdicts = [(_judge(*each, settings, now), *each) for each in current_records(folder, settings)]
    freshness, service, stored = max(verdicts, key=lambda verdict: verdict[0].age)
    where = f"on {service.name}, " if len(verdicts) > 1 and freshness.age is not Age.FRESH else ""
    return Freshness(freshness.age, where + freshness.text), stored.value.last_confirmed_at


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
