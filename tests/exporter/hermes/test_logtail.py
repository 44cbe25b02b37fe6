from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from exporter.hermes.logtail import LogTail, Watch

NOW = 1798200000
RECORDS = Watch(("needle",), lambda record: record)


class Log:
    def __init__(self, folder, zone=UTC):
        self.path = folder / "errors.log"
        self.tail = LogTail(self.path, zone, [RECORDS])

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
