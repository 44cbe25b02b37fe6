"""The blocks of the screen, in order."""

import logging
from collections.abc import Iterable, Iterator, Sequence

from bridge.screen.attention import attention
from bridge.screen.describe import advice, describe
from bridge.screen.details import MUTES_SHOWN, details, monitor_group
from bridge.screen.fleet import fleet_screen
from bridge.screen.gaps import gaps_line
from bridge.screen.headline import headline
from bridge.screen.notes import Notes
from bridge.screen.topics import all_topics, title_of
from bridge.settings import Settings
from exporter.model.issues import Health
from exporter.model.verdicts import SETTINGS_PROBLEM
from exporter.screen import humanize
from exporter.screen.document import BLANK, Document, Fold, Line, bold, bracketed, first_of, joined, line, name, text_of
from exporter.screen.snapshot import Installation, Snapshot
from exporter.screen.topic import BROKEN, Check, View, guarded

log = logging.getLogger(__name__)

_SETTINGS_PROBLEMS = {
    "invalid": "The exporter's settings file has a mistake, so the old settings still apply",
    "restart_needed": "Restart the exporter to apply its changed settings",
}
_Blocks = list[Iterable[Line]]
_PHONE_WIDTH = 40


def trouble_lines(views: Sequence[View]) -> Iterator[Line]:
    for view, check in _checks(views):
        if check.trouble:
            yield line(view.tag, name(check.label), " ", check.trouble)


def check_row(views: Sequence[View]) -> list[Line]:
    checks = [check for _, check in _checks(views)]
    unwell = {check.label for check in checks if check.trouble} | _doubtful(views)
    labels = dict.fromkeys(check.label for check in checks if check.label not in unwell)
    rows: list[Line] = []
    for item in (line("✓ ", name(label)) for label in labels):
        # Broken here, because a phone would break between a ✓ and its name.
        fits = rows and len(text_of(rows[-1] + item)) < _PHONE_WIDTH
        rows.append(line(rows.pop(), " ", item) if fits else item)
    return rows


def _checks(views: Sequence[View]) -> Iterator[tuple[View, Check]]:
    for source, topic in all_topics().items():
        for view in (view for view in views if view.profile.answers(source)):
            yield from (
                (view, check) for check in guarded(topic.checks, view, instead=[Check(title_of(source), BROKEN)])
            )


def _doubtful(views: Sequence[View]) -> set[str]:
    """An item named after a source is not well if any profile could not read it, or has its issue, even ignored."""
    profiles = [view.profile for view in views]
    unread = {source.name for profile in profiles for source in profile.sources.values() if source.is_unread}
    troubled = {
        issue.source
        for profile in profiles
        for issue in (*profile.issues, *(each for each in profile.ignored if not each.asks))
        if issue.is_fault and issue.kind != "platform_down"
    }
    return set(map(title_of, unread | troubled))


def compose(snapshot: Snapshot, settings: Settings, notes: Notes | None = None) -> Document:
    """Never raises: a bug in here gives a loud screen, since an old one left standing would look calm."""
    notes, settings = notes or Notes(), settings.in_zone(snapshot.zone_name)
    try:
        return _screen(snapshot, settings, notes)
    except Exception as error:
        log.exception("the screen could not be built")
        blocks = _loud(line(f"The screen could not be built (`{type(error).__name__}`)"), snapshot, settings, notes)
        top = headline(Health.CRITICAL, snapshot.taken_at, settings.timezone)
        return Document(_paragraphs([[top], *blocks]), health=Health.CRITICAL)


def stopped_screen(now: float, settings: Settings) -> Document:
    top = headline(Health.UNKNOWN, now, settings.timezone, label="Monitor stopped")
    return Document((top, BLANK, line("Nothing is watching the agent. Start it again with `hermes-bridge run`.")))


def views_of(installation: Installation, settings: Settings) -> list[View]:
    now = installation.scraped_at or 0
    return [View(installation, each, now, settings.timezone, settings.bridge.period) for each in installation.profiles]


def _screen(snapshot: Snapshot, settings: Settings, notes: Notes) -> Document:
    installation = snapshot.installations[0]
    folds: list[Fold]
    if snapshot.is_fleet:
        blocks, groups = fleet_screen(snapshot, notes)
        folds = [(*groups, monitor_group(notes, settings.bridge, snapshot.taken_at))]
    elif installation.failure:
        [down] = Installation(installation.name, failure=installation.failure).issues  # even one that is ignored
        blocks = [*_loud(describe(down), snapshot, settings, notes), [advice(down)]]
        folds = [(monitor_group(notes, settings.bridge, snapshot.taken_at),)]
    else:
        views = views_of(installation, settings)
        blocks, topics = _agent_blocks(views, notes), all_topics().values() if settings.bridge.screen.jobs else ()
        folds = [details(views, notes, settings.bridge), *(guarded(each.fold, views) for each in topics)]
    top = headline(snapshot.health, snapshot.updated_at, settings.timezone, demo=snapshot.demo)
    heading = [top, *_stale_banner(snapshot.taken_at, settings, notes), *notes.banner]
    heading += (*_settings_banner(snapshot), *_muted(notes))
    return Document(_paragraphs([heading, *blocks]), tuple(filter(None, folds)), snapshot.health)


def _agent_blocks(views: Sequence[View], notes: Notes) -> _Blocks:
    topics = all_topics()
    summaries = [guarded(topics[each].summary, views, instead=[line(title_of(each), " ", BROKEN)]) for each in topics]
    footer = joined(" · ", (guarded(topic.footer, views) for topic in topics.values()))
    # One-line summaries, such as spend, share the last paragraph.
    closing = [*(lines[0] for lines in summaries if len(lines) == 1), line("🤖 ", footer) if footer else BLANK]
    return [
        [*attention(views, notes), *trouble_lines(views)],
        [*check_row(views), gaps_line(views[0].installation)],
        *(lines for lines in summaries if len(lines) > 1),
        closing,
    ]


def _loud(cause: Line, snapshot: Snapshot, settings: Settings, notes: Notes) -> _Blocks:
    last = notes.last_good_data_at
    when = last and f"{humanize.moment(last, settings.timezone)} ({humanize.duration(snapshot.taken_at - last)} ago)"
    known = line("❔ The agent's state is unknown. ", f"Last good data: {when}" if when else "No good data yet.")
    return [[line("🛠 ", bold("Needs attention")), line("- ", cause)], [known]]


def _stale_banner(now: float, settings: Settings, notes: Notes) -> Iterator[Line]:
    # The slack is for a tick that is merely slow, which at a short period is every other one.
    if notes.last_confirmed_at and now - notes.last_confirmed_at > 2 * settings.bridge.period + 1:
        yield line(f"⏳ This message was stale for {humanize.duration(now - notes.last_confirmed_at)}")


def _settings_banner(snapshot: Snapshot) -> Iterator[Line]:
    for problem, words in _SETTINGS_PROBLEMS.items():
        found = [
            (each, row) for each in snapshot.installations for row in each.facts.rows(SETTINGS_PROBLEM, problem=problem)
        ]
        names = list(dict.fromkeys(each.name if snapshot.is_fleet else row.label("key") for each, row in found))
        if found:
            yield line("⚙️ ", words, bracketed(first_of(list(map(name, names)), 3)))


def _muted(notes: Notes) -> Iterator[Line]:
    yield from (line("🔕 ", each) for each in notes.mutes[:MUTES_SHOWN])
    if (more := len(notes.mutes) - MUTES_SHOWN) > 0:
        yield line(f"🔕 {more} more in the details")


def _paragraphs(blocks: _Blocks) -> tuple[Line, ...]:
    filled = filter(None, (list(filter(None, block)) for block in blocks))
    return tuple(each for block in filled for each in (BLANK, *block))[1:]
