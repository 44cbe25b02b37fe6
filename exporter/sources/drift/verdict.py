"""What the operator's own drift check says, by its exit code and its output."""

import re
from datetime import tzinfo

import msgspec

from exporter.base.errors import Unknown
from exporter.sdk.script_json import TypedRecord, without_colours

REPORT = "the report"
_COUNT = r"(\d{1,3}(?:[,.]\d{3}){1,2}|\d{1,9})(?:\.0)?(?![.,]?\d)"
_CHANGED = re.compile(rf"\bkeys[_ -]?changed[ \t]{{0,20}}[=:][ \t]{{0,20}}{_COUNT}", re.IGNORECASE)
_TOTAL = re.compile(rf"\bkeys[_ -]?total[ \t]{{0,20}}[=:][ \t]{{0,20}}{_COUNT}", re.IGNORECASE)
_SECTION = re.compile(rf"^[ \t]*\[ ?\d+ ?\][^\n]{{1,200}}:[ \t]*{_COUNT}(?: [a-z ()]{{1,30}})?[ \t]*$", re.I | re.M)


class Drift(msgspec.Struct, frozen=True):
    changed: int
    total: int | None = None


def judge(exit_code: int, output: str) -> Drift:
    if exit_code not in (0, 1):
        raise Unknown("the check could not tell" if exit_code == 2 else f"the check ended with code {exit_code}")
    text = "\n".join(re.sub("[\xa0\ufffd]", " ", without_colours(output)).splitlines())
    stated, totals = _counts(_CHANGED, text), _counts(_TOTAL, text)
    total = totals[-1] if totals else None
    if exit_code == 0:
        if any(stated):
            raise Unknown("the check ended with 0 but counts changed keys")
        return Drift(0, total)
    changed = stated[-1] if stated else sum(_counts(_SECTION, text))
    if not changed:  # a script that crashes ends with 1 too
        raise Unknown("the check ended with 1 but gave no count")
    return Drift(changed, total if total and total >= changed else None)


def parse_report(data: bytes) -> TypedRecord:
    return TypedRecord.from_json(data, REPORT)


def judge_report(report: TypedRecord, zone: tzinfo | None) -> tuple[Drift, float]:
    """With when it was checked."""
    checked_at, exit_code, output = report.time("checked_at", zone), report.number("exit_code"), report.raw("stdout")
    if checked_at is None or exit_code is None:
        raise report.missing("checked_at" if checked_at is None else "exit_code")
    if not exit_code.is_integer() or abs(exit_code) > 2**32:
        raise report.bad("exit_code", "an exit code")
    # PowerShell gives a program's output as a list of lines.
    text = "\n".join(map(str, output)) if isinstance(output, list) else report.text("stdout")
    return judge(int(exit_code), text or ""), checked_at


def _counts(pattern: re.Pattern[str], text: str) -> list[int]:
    return [int(re.sub("[,.]", "", count)) for count in pattern.findall(text)]
