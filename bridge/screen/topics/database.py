"""The health of `state.db`."""

from collections.abc import Iterator

from bridge.screen.topic import Topic, View, Wording
from bridge.text import humanize
from bridge.text.document import Line, joined
from exporter.probes.state_db import FILE
from exporter.sources import database


def _size(view: View, file: str, label: str = "") -> str | None:
    size = view.facts.value(database.SIZE, file=file)
    return f"{label}{humanize.size(size)}" if size else None


def _lock_errors(view: View) -> str | None:
    errors = view.facts.value(database.LOCK_ERRORS)
    return f"{humanize.plural(errors, 'lock error')} in 10 min" if errors else None


def _details(view: View) -> Iterator[Line]:
    yield joined(" · ", (_size(view, FILE), _size(view, database.WAL, "its log "), _lock_errors(view)))


WORDING = {
    database.CORRUPT: Wording(
        "Database is corrupt",
        "Sessions may no longer be saved or found, and each further write can add to the damage.",
        "Stop the gateway, copy `state.db` aside, then run `hermes sessions repair` or restore a backup.",
        recovery="Database shows no more damage",
    ),
    database.WAL_DELETED: Wording(
        "Database log was deleted while in use",
        "The gateway writes to a file that nothing else can see, so new sessions may be lost when it stops.",
        "Ask the agent to end every other Hermes process, then send /restart. Find what deleted the log.",
        recovery="Deleted database log is no longer in use",
    ),
    database.LOCKED: Wording(
        "Database is locked",
        "Hermes cannot save in time: replies are slow, and messages can go missing from sessions.",
        "Send /restart. If it goes on, find what holds `state.db` with `lsof`, such as a backup, and end it.",
        lambda view, _: _lock_errors(view),
        recovery="Database is no longer locked",
    ),
    database.UNWRITABLE: Wording(
        "Chats are not being saved",
        "Hermes answers, but cannot write to `state.db`, so it forgets what is said at its next restart.",
        "Send /restart. If it goes on, check the disk and the owner of `state.db`, and run `hermes doctor`.",
        recovery="Saving chats no longer fails",
    ),
    database.WAL_LARGE: Wording(
        "Database log is large",
        "Something keeps Hermes from folding the log into the database. Reads slow down and the disk fills.",
        "Send /restart, or run `hermes gateway restart`. End any long reader. Never delete `state.db-wal`.",
        lambda view, _: _size(view, database.WAL),
        recovery="Database log is small again",
    ),
}

TOPIC = Topic("database", "Database", WORDING, _details)
