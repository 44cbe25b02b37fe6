from collections.abc import Iterator
from contextlib import suppress

import click

from bridge.cli.flags import bridge_flags
from bridge.feeds.feed import look_once
from bridge.history.incidents import Track
from bridge.history.precedents import precedents
from bridge.history.reading import history_file, read_store
from bridge.model.causes import events_of
from bridge.screen.why import nothing_to_explain, why_lines
from bridge.settings import Settings, current_settings
from exporter.base.clean import mask_chat_ids, mask_secrets, printable
from exporter.base.clock import Clock
from exporter.base.errors import SetupError, Unknown
from exporter.base.state_folder import Role
from exporter.collect.local import watched_home
from exporter.collect.records import records_behind
from exporter.hermes.logtail import ERRORS_LOG
from exporter.screen import humanize
from exporter.screen.document import Line, text_of
from exporter.screen.snapshot import LOCAL, IssueKey, OpenIssue

_LAST_LINES, _WIDTH = 3, 400


@click.command("why")
@bridge_flags
def command() -> None:
    """Explain each issue, with the log records behind it.

    The records can hold private text. Keys and chat ids in them are masked.
    """
    settings = current_settings()
    snapshot = look_once(settings, Clock(), Role.ONE_SHOT)
    events = [event for installation in snapshot.installations for event in events_of(installation)]
    issues = [issue for event in events for issue in (event.issue, *event.consequences)]
    past = _precedents(issues, settings, snapshot.taken_at)
    paragraphs = (
        (*map(text_of, why_lines(issue, snapshot, settings, past.get(issue.key, ()))), *_records(issue, settings))
        for issue in issues
    )
    click.echo("\n\n".join(map("\n".join, paragraphs)) or text_of(nothing_to_explain(snapshot)))


def _precedents(issues: list[OpenIssue], settings: Settings, now: float) -> dict[IssueKey, tuple[Line, ...]]:
    with suppress(SetupError), read_store(history_file(settings)) as store:
        return precedents(store, [Track(each, each.since or now, now) for each in issues], now)
    return {}


def _records(issue: OpenIssue, settings: Settings) -> Iterator[str]:
    if issue.instance != LOCAL:
        yield from ["  For its log records, run this on its own machine."] if issue.profile else ()
        return
    logs = watched_home(settings).profile(issue.profile).path / "logs"
    try:
        records = records_behind(issue, logs, settings.exporter.log_timezone, Clock().now())
    except Unknown as error:
        yield f"  Its log cannot be read: {error}"
        return
    for record in records:
        yield f"  {logs / ERRORS_LOG}, {humanize.local(record.time, settings.timezone):%b %d %H:%M:%S}"
        first, *more = f"{record.level} {record.logger}: {record.text}".split("\n")
        for text in (first, *more[-_LAST_LINES:]):  # a traceback ends in what matters
            yield f"    {mask_chat_ids(mask_secrets(printable(text)))[:_WIDTH]}"
