"""What the queries of a board have in common."""

from exporter.base.errors import Unknown
from exporter.hermes.fields import to_time

FINISHED = "('done', 'archived')"
OPEN = f"status NOT IN {FINISHED}"


def moment(value: object, column: str) -> float | None:
    return None if value is None else required_moment(value, column)


def required_moment(value: object, column: str) -> float:
    seconds = to_time(value)
    if seconds is None:
        raise Unknown(f"kanban.db has a bad {column}")
    return seconds
