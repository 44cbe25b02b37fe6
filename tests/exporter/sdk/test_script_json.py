from zoneinfo import ZoneInfo

import pytest

from exporter.base.errors import Unknown
from exporter.sdk.script_json import TypedRecord, to_typed_number, to_typed_time

NOON = 1798200000  # 2026-12-25 12:00 UTC
BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    "typed",
    [
        *(NOON, float(NOON), f" {NOON} ", NOON * 1000, f"{NOON},00", f"/Date({NOON}000)/", f"/Date({NOON}000+0100)/"),
        *("2026-12-25T12:00:00Z", "2026-12-25t12:00:00z", "2026-12-25T13:00:00.0000000+01:00", "2026-12-25 13:00"),
        *("2026-12-25 12:00:00 UTC", "2026-12-25 07:00:00 -0500", "2026/12/25 13:00:00", "2026-12-25 4:00:00-08:00"),
        *("Fri, 25 Dec 2026 12:00:00 GMT", "Fri Dec 25 12:00:00 UTC 2026", "25 December 2026 13:00:00 +0100"),
        *("Fri Dec 25 13:00:00 2026", "20261225T120000Z", "2026-12-25 12:00:00 +0000 UTC"),
    ],
)
def test_every_usual_spelling_of_a_time_is_the_same_instant(typed):
    assert to_typed_time(typed, BERLIN) == NOON


@pytest.mark.parametrize(
    "typed",
    ["01/02/2027 10:00", "Fri Dec 25 13:00:00 CST 2026", "Dec 25 2026 1:00 PM", "20261225", 20261225120000, "soon", 0],
)
def test_a_time_that_would_take_a_guess_is_refused(typed):
    assert to_typed_time(typed, BERLIN) is None


@pytest.mark.parametrize(
    ("typed", "number"),
    [("31.5", 31.5), ("31,5", 31.5), (" 31.5 %", 31.5), ("3.15e1", 31.5), ("1,234", None), ("NaN", None), (True, None)],
)
def test_numbers_are_read_as_typed_unless_ambiguous(typed, number):
    assert to_typed_number(typed) == number


@pytest.mark.parametrize("text", ['{"ok": false, "ok": true}', '{"ok": false, "OK": true}'])
def test_a_field_given_twice_is_not_settled_by_order(text):
    with pytest.raises(Unknown, match="the file gives one field two values"):
        TypedRecord.from_json(text.encode(), "the file")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('\n{"ok": true\n// fine\n}', "is not valid JSON at line 3, column 1"),
        (" \r\n", "is empty"),
        ("[" * 101 + "]" * 101, "is over the nesting limit of 100"),
        ("[" * 100_000, "is over the nesting limit of 100"),
        ("[]", "has an unexpected shape"),
    ],
    ids=range(5),
)
def test_broken_json_is_refused_with_its_place_or_cause(text, reason):
    with pytest.raises(Unknown, match=f"^the file {reason}$"):
        TypedRecord.from_json(text.encode(), "the file")


def test_terminal_colours_are_no_part_of_a_value():
    assert TypedRecord.from_json(rb'{"integrity": "\u001b[32mOK\u001b[0m"}', "the file").word("integrity") == "ok"


def test_bytes_of_a_code_page_change_no_verdict():
    text = '{"ok": "yes\xa0", "used": "31,5\xa0%", "note": "für", "größe": 1, "grüße": 2}'
    record = TypedRecord.from_json(text.encode("cp1252"), "the file")
    assert (record.flag("ok"), record.number("used"), record.text("note")) == (True, 31.5, "f\ufffdr")
