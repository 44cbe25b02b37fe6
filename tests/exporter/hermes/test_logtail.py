import os
import shutil
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from exporter.base.errors import Unknown
from exporter.hermes.logtail import AGENT_LOG, EVERY_ERROR, LogTail, Watch

NOW = 1798200000
RECORDS = Watch(("needle",), lambda record: record)


class Log:
    def __init__(self, folder, zone=UTC):
        self.path = folder / "errors.log"
        self.tail = LogTail(self.path.parent, zone, [RECORDS])

    def add(self, *texts, at="2026-12-25 11:00:00", end="\n"):
        with self.path.open("a") as file:
            file.writelines(f"{at},000 WARNING [session] a.b: {text}{end}" for text in texts)

    def rotate(self):
        first = self.path.with_name("errors.log.1")
        if first.exists():
            first.replace(self.path.with_name("errors.log.2"))
        self.path.replace(first)

    def events(self, now=NOW):
        self.tail.catch_up(now)
        return self.tail.events(RECORDS)

    def texts(self):
        return [record.text.removeprefix("needle ") for record in self.events().recent]


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path)


def test_no_log_is_told_apart_from_an_empty_one(log):
    assert not log.events().has_log
    log.add()
    assert log.events().has_log


def test_each_record_is_read_once_and_whole(log):
    log.add("other", "needle 1", "failed\nTraceback\n  needle needle", "other")
    assert log.texts() == log.texts() == ["1", "failed\nTraceback\n  needle needle"]
    log.add("needle 2")
    assert (log.texts()[2:], log.events().total) == (["2"], 3)


def test_a_line_that_is_still_being_written_waits(log):
    log.add("needle ha", end="")
    assert log.texts() == []
    with log.path.open("a") as file:
        file.write("lf\n")
    assert log.texts() == ["half"]


@pytest.mark.parametrize("rotations", [1, 2])
def test_nothing_is_lost_or_repeated_across_rotation(log, rotations):
    log.add("needle a")
    log.events()
    log.add("needle b")
    for number in range(rotations):
        log.rotate()
        log.add(f"needle {number}")
    assert log.texts() == ["a", "b", *map(str, range(rotations))]


def test_a_look_between_the_rename_and_the_new_file_repeats_nothing(log):
    log.add("needle a")
    log.events()
    log.rotate()
    log.events()
    log.add()
    log.events()
    log.add("needle b")
    assert log.texts() == ["a", "b"]


@pytest.mark.parametrize("regrown", [["needle c"], ["needle c", "other " * 50]])
def test_a_truncated_log_is_read_from_its_start_and_the_older_files_are_not(log, regrown):
    log.add("needle a")
    log.rotate()
    log.add("needle b", "other")
    log.events()
    log.path.write_text("")
    log.add(*regrown)
    assert log.texts() == ["a", "b", "c"]


def test_a_deleted_log_does_not_bring_back_the_older_files(log):
    log.add("needle a")
    log.rotate()
    log.add("needle b")
    log.events()
    log.path.unlink()
    assert log.texts() == ["a", "b"]
    log.add("needle c")
    assert log.texts() == ["a", "b", "c"]


def test_records_that_straddle_the_read_buffer_are_whole(log):
    log.add(*(f"needle {number}\n{'x' * 700}\nend" for number in range(1500)))
    records = log.events().recent
    assert len(records) == 1500 and all(record.text.endswith("\nend") for record in records)


def test_the_hour_that_summer_time_repeats_is_dated_by_the_clock(tmp_path):
    log = Log(tmp_path, ZoneInfo("Europe/Berlin"))
    first = datetime(2026, 10, 25, 0, 30, tzinfo=UTC).timestamp()
    for now in (first, first + 3600):
        log.add("needle", at="2026-10-25 02:30:00")
        assert log.events(now + 5).recent[-1].time == now


@pytest.mark.parametrize("looks_while_empty", [False, True])
def test_copy_and_truncate_loses_nothing_when_the_lines_are_alike(log, looks_while_empty):
    for second in range(0, 50, 10):
        for line in range(3):
            log.add("needle " + "x" * 300, at=f"2026-12-25 11:00:{second + line:02}")
        if second != 20:
            log.events()
        shutil.copy(log.path, log.path.with_name("errors.log.1"))
        log.path.write_text("")
        if looks_while_empty:
            log.events()
    assert [record.time % 60 for record in log.events().recent] == [t + n for t in range(0, 50, 10) for n in range(3)]


def test_a_line_between_the_copy_and_the_truncation_does_not_repeat_the_copy(log):
    log.add("needle a", "other " * 50)
    log.events()
    shutil.copy(log.path, log.path.with_name("errors.log.1"))
    log.add("needle b")
    log.events()
    log.path.write_text("")
    log.add("needle c")
    assert log.texts() == ["a", "b", "c"]


def test_each_watch_reads_its_own_log_and_one_that_is_unreadable_blinds_no_other(tmp_path):
    info = Watch(("needle",), lambda record: (record.level, record.session), AGENT_LOG)
    tail = LogTail(tmp_path, UTC, [RECORDS, info])
    (tmp_path / "agent.log").write_text("2026-12-25 11:00:00,000 INFO [s1] a.b: needle\n")
    (tmp_path / "errors.log").mkdir()
    tail.catch_up(NOW)
    assert tail.events(info).recent == (("INFO", "s1"),)
    with pytest.raises(Unknown, match="not a regular file"):
        tail.events(RECORDS)


def test_an_error_has_the_class_that_ends_its_traceback_however_long_that_is(tmp_path):
    errors = Watch(EVERY_ERROR, lambda record: record.exception if record.is_error else None)
    frames = '  File "x.py", line 1, in f\n    f()\n' * 1000
    (tmp_path / "errors.log").write_text(
        f"2026-12-25 11:00:00,000 ERROR a.b: failed\nTraceback:\n{frames}a.BadError: said\nSecret: word\n"
        "2026-12-25 11:00:00,000 WARNING a.b: an ERROR in words\n"
        "2026-12-25 11:00:00,000 CRITICAL a.b: no traceback\nSecret: word\n"
    )
    tail = LogTail(tmp_path, UTC, [errors])
    tail.catch_up(NOW)
    assert tail.events(errors).recent == ("a.BadError", "")


@pytest.mark.parametrize("quoted_at", ["2026-12-25 10:59:50", "2031-01-01 00:00:00"])
@pytest.mark.parametrize("opening", ["Tool terminal returned error (0.1s): ", "Prompt: "])
def test_a_log_line_that_a_tool_or_a_prompt_quotes_is_no_record(log, opening, quoted_at):
    log.add(opening + f"\n{quoted_at},000 ERROR a.b: needle quoted" * 2, "needle real")
    assert [record.text for record in log.events().recent if record.text.startswith("needle")] == ["needle real"]


@pytest.mark.parametrize(
    ("zone", "late"),
    [
        ("Europe/Berlin", 0),
        ("America/New_York", 50),
        ("Asia/Kathmandu", 0),
        ("UTC", 20 * 60),  # touched or copied, here and below
        ("UTC", 15 * 60),
        ("UTC", 24 * 3600),
        ("Europe/Berlin", 20 * 60),
    ],
)
def test_with_no_zone_set_the_log_tells_its_own(tmp_path, zone, late):
    log = Log(tmp_path, None)
    stamp = datetime.fromtimestamp(NOW, ZoneInfo(zone)).replace(tzinfo=None)
    log.add("needle\nsecond line", at=str(stamp))
    os.utime(log.path, (NOW + late, NOW + late))
    assert log.events().recent[0].time == (stamp.timestamp() if late > 60 else NOW)


def test_a_zone_that_was_set_is_kept(tmp_path):
    log = Log(tmp_path, ZoneInfo("Europe/Berlin"))
    log.add("needle", at=str(datetime.fromtimestamp(NOW, UTC).replace(tzinfo=None)))
    os.utime(log.path, (NOW, NOW))
    assert log.events().recent[0].time == NOW - 3600
