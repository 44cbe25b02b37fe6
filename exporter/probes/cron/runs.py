"""`cron/executions.db` as one summary per job."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice, takewhile

import msgspec

from exporter.base.errors import Unknown
from exporter.hermes.fields import Fields
from exporter.hermes.sqlite import Database, Unsettled
from exporter.probes.cron.errors import error_word
from exporter.probes.cron.jobs import NOT_RUN
from exporter.sdk.source import Context

STATUSES = ("claimed", "running", "completed", "failed", "unknown", *NOT_RUN)
_OPEN = ("claimed", "running")
_NOT_FAILED = (*_OPEN, *NOT_RUN, "completed", "unknown")
_NEWEST_RUNS = 20_000  # Hermes keeps 1,000; this only bounds a damaged file
_JULIAN_EPOCH_MILLIS = 210_866_760_000_000


@dataclass(frozen=True)
class Run:
    status: str
    claimed_at: float
    started_at: float | None
    finished_at: float | None
    progress_at: float | None
    pid: int | None
    start_ticks: int | None
    error: str | None

    @property
    def ended_at(self) -> float:
        return self.finished_at or self.claimed_at

    @property
    def failed(self) -> bool:
        return self.status not in _NOT_FAILED


@dataclass(frozen=True)
class JobRuns:
    count: int = 0
    newest: Run | None = None
    open: tuple[Run, ...] = ()
    last_finished: Run | None = None
    last_failed: Run | None = None
    recovered_at: float | None = None
    """When a success first followed the last failure."""
    failure_streak: int = 0
    delivery_streak: int | None = None
    completed_at: tuple[float, ...] = ()
    """When its last two completed runs ended, newest first."""
    missed_at: float | None = None


class RunEnding(msgspec.Struct, frozen=True, gc=False):
    job_id: str
    claimed_at: float
    ended_at: float
    completed: bool


@dataclass(frozen=True)
class RunHistory:
    by_job: Mapping[str, JobRuns]
    by_status: Mapping[str, int]
    endings: Sequence[RunEnding] = ()
    """Of the runs that completed, failed or were lost."""


def read_history(context: Context) -> RunHistory | None:
    return context.files.query(context.path / "cron" / "executions.db", _summarise)


class _Brief(msgspec.Struct, array_like=True, gc=False):
    """As much of a row as picks out the few that matter: parsing every one in full takes ten times as long."""

    rowid: int
    job_id: str
    status: str
    claimed_millis: int
    ended_millis: int | None
    delivery: str | None

    @property
    def failed(self) -> bool:
        return self.status not in _NOT_FAILED

    @property
    def ended_at(self) -> float:
        return ((self.ended_millis or self.claimed_millis) - _JULIAN_EPOCH_MILLIS) / 1000


def _summarise(database: Database) -> RunHistory:
    present = database.columns("executions")
    records_delivery = "delivery_outcome" in present
    newer = ", progress_at" if "progress_at" in present else ""
    columns = (
        f"status, claimed_at, started_at, finished_at, pid, process_started_at, substr(error, 1, 2000) AS error{newer}"
    )

    @cache
    def whole(rowid: int) -> Run:
        for row in database.records(f"SELECT {columns} FROM executions WHERE rowid = ?", (rowid,)):
            return _run(row)
        raise Unsettled(f"{database.name} kept changing")

    runs = defaultdict(list)
    for brief in _briefs(database, "delivery_outcome" if records_delivery else "NULL"):
        runs[brief.job_id].append(brief)
    statuses = Counter("failed" if run.failed else run.status for own in runs.values() for run in own)
    endings = [
        RunEnding(job_id, (run.claimed_millis - _JULIAN_EPOCH_MILLIS) / 1000, run.ended_at, run.status == "completed")
        for job_id, own in runs.items()
        for run in own
        if run.status not in (*_OPEN, *NOT_RUN)
    ]
    return RunHistory(
        {job_id: _job_runs(own, whole, records_delivery) for job_id, own in runs.items()}, statuses, endings
    )


def _briefs(database: Database, delivery: str) -> list[_Brief]:
    """Newest first. Times carry offsets, so they sort only once parsed."""
    [(text,)] = database.rows(
        "SELECT json_group_array(json_array(id, job, status, millis, ended, delivery)) FROM ("
        " SELECT rowid AS id, CAST(coalesce(job_id, '') AS TEXT) AS job,"
        " CAST(coalesce(nullif(status, ''), 'failed') AS TEXT) AS status,"
        f" CAST(julianday(claimed_at) * 86400000 AS INTEGER) AS millis, CAST({delivery} AS TEXT) AS delivery,"
        " CAST(julianday(finished_at) * 86400000 AS INTEGER) AS ended"
        f" FROM executions ORDER BY rowid DESC LIMIT {_NEWEST_RUNS})"
    )
    try:
        return sorted(msgspec.json.decode(text, type=list[_Brief]), key=lambda brief: -brief.claimed_millis)
    except msgspec.ValidationError:
        raise Unknown(f"{database.name} has a bad claimed_at") from None


def _run(row: Fields) -> Run:
    claimed_at = row.time("claimed_at")
    if claimed_at is None:
        raise row.bad("claimed_at")
    return Run(
        row.text("status") or "failed",
        claimed_at,
        row.time("started_at"),
        row.time("finished_at"),
        row.time("progress_at"),
        row.integer("pid"),
        row.integer("process_started_at"),
        error_word(row.text("error")),
    )


def _job_runs(newest_first: Sequence[_Brief], whole: Callable[[int], Run], records_delivery: bool) -> JobRuns:
    finished = [run for run in newest_first if run.status not in (*_OPEN, *NOT_RUN, "unknown")]
    begun = next((run for run in newest_first if run.status != "missed"), None)
    good = _streak(finished, lambda run: not run.failed)
    return JobRuns(
        count=len(newest_first),
        newest=whole(begun.rowid) if begun else None,
        open=tuple(whole(run.rowid) for run in newest_first if run.status in _OPEN),
        last_finished=whole(finished[0].rowid) if finished else None,
        last_failed=whole(finished[good].rowid) if good < len(finished) else None,
        recovered_at=whole(finished[good - 1].rowid).ended_at if 0 < good < len(finished) else None,
        failure_streak=_streak(finished, lambda run: run.failed),
        delivery_streak=_streak(finished, lambda run: run.delivery in ("failed", "not_configured"))
        if records_delivery
        else None,
        completed_at=tuple(run.ended_at for run in islice((run for run in finished if not run.failed), 2)),
        missed_at=next((run.ended_at for run in newest_first if run.status == "missed"), None),
    )


def _streak(runs: Sequence[_Brief], counts: Callable[[_Brief], bool]) -> int:
    return sum(1 for _ in takewhile(counts, runs))
