"""What the files in `cron/output` tell of runs that Hermes books as `ok`. Only verdicts are kept, never their text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from exporter.base.errors import Unknown
from exporter.base.files import MAX_TEXT_BYTES, list_folder, open_regular, stat_file, unreadable
from exporter.base.store import Format
from exporter.probes.cron.jobs import Job
from exporter.sdk.source import Context
from exporter.sources.cron import patterns
from exporter.sources.cron.answers import AnswerVerdict, judge
from exporter.sources.cron.issues import SCRIPT, SKILL

IN_A_ROW = 3
_AT_ONCE, _OPENING = 256 * 1024, 2048
_FILES_AT_ONCE = 1000
_TIMES_KEPT = 10
_LOOK_AGAIN_AFTER = 30.0

_PROMPT, _RESPONSE = b"\n## Prompt\n", b"\n## Response\n"
_SCRIPTS_ANSWER = b"\n**Mode:** no_agent (script)\n\n---\n"
_BOOKED_AS_FAILED = re.compile(rb"\A.* \(FAILED\)$|^\*\*Status:\*\* (?!silent|no.change)", re.MULTILINE)
_SCRIPT_ERROR, _SCRIPT_OUTPUT = patterns.CRON_SCRIPT_ERROR.text, patterns.CRON_SCRIPT_OUTPUT.text
_HEADING = re.compile(
    rf"\n(?:## (Prompt|Response|Error|{_SCRIPT_ERROR}|{_SCRIPT_OUTPUT})|\[\.\.\. output truncated \.\.\.\])(?=\n)"
)


class JobOutputs(msgspec.Struct, frozen=True, omit_defaults=True):
    newest: tuple[str, float] = ("", 0)
    """The file's name and time."""
    previous_at: float = 0
    """When the one before it was written."""
    hollow: str | None = None
    """What the newest run lacked."""
    has_said: bool = False
    """The newest run had something to deliver."""
    failures: int = 0
    """Answers in a row that report one. Hermes keeps 50 files, so the count is stored."""
    is_declared: bool = False
    since: float | None = None
    good_at: float | None = None
    failed_at: tuple[float, ...] = ()
    """When the last few such answers were written, in a row or not."""


class _StoredOutputs(msgspec.Struct):
    by_job: dict[str, JobOutputs] = {}


OUTPUTS_FORMAT = Format("cron-outputs", 1, _StoredOutputs)


@dataclass
class _FolderTimes:
    by_job: dict[str, tuple[float | None, int]] = field(default_factory=dict)


def read_outputs(context: Context, jobs: Sequence[Job], history: object) -> dict[str, JobOutputs | None]:
    """For each job that has run; `None` if its folder is unreadable."""
    # Hermes saves the output before it records the run. The timer is for output that was unreadable or cleared away.
    stamp = jobs, history, context.now // _LOOK_AGAIN_AFTER
    return context.files.remember((context.path, _read_all), stamp, lambda: _read_all(context, jobs))


def _read_all(context: Context, jobs: Sequence[Job]) -> dict[str, JobOutputs | None]:
    stored, folders = context.stored(OUTPUTS_FORMAT), context.memory(_FolderTimes)
    earlier, seen, folders.by_job = stored.value.by_job, folders.by_job, {}
    found: dict[str, JobOutputs | None] = {}
    for job in (job for job in jobs if job.last_run_at):
        folder, outputs = context.path / "cron" / "output" / job.id, earlier.get(job.id, JobOutputs())
        try:
            stamp = job.last_run_at, status.st_mtime_ns if (status := stat_file(folder)) else 0
            if seen.get(job.id) != stamp:
                outputs = _caught_up(folder, outputs, max(IN_A_ROW, _FILES_AT_ONCE // len(jobs)))
            found[job.id], folders.by_job[job.id] = outputs, stamp
        except Unknown:
            found[job.id] = None
    kept = {job_id: known for job_id, own in found.items() if (known := own or earlier.get(job_id))}
    if kept != earlier:
        stored.value = _StoredOutputs(kept)
        stored.save()
    return found


def _caught_up(folder: Path, before: JobOutputs, most: int) -> JobOutputs:
    """It reads back from the newest file to the first good answer, or to what was read before."""
    paths = [path for path in reversed(list_folder(folder)) if path.suffix == ".md" and path.name[0].isdigit()][:most]
    if not paths:
        return JobOutputs()
    newest = paths[0].name, _written_at(paths[0])
    if newest == before.newest:
        return before
    if newest[0] <= before.newest[0]:  # it was replaced or deleted
        before = JobOutputs()
    hollow, has_said, is_declared, good_at = None, False, False, None
    times: list[float] = []
    for path in [path for path in paths if path.name > before.newest[0]]:
        prompt, verdict = _read(path)
        if path is paths[0]:
            hollow, has_said = _lack(prompt), verdict not in (None, AnswerVerdict.SILENT)
        if verdict in (AnswerVerdict.GOOD, AnswerVerdict.SILENT):
            good_at, before = _written_at(path), JobOutputs(failed_at=before.failed_at)
            break
        if verdict:
            times.insert(0, _written_at(path))
            is_declared |= verdict is AnswerVerdict.DECLARED
    return JobOutputs(
        newest,
        max(map(_written_at, paths[1:2]), default=0),
        hollow,
        has_said,
        before.failures + len(times),
        is_declared or before.is_declared,
        before.since or min(times, default=None),
        good_at or before.good_at,
        (*before.failed_at, *times)[-_TIMES_KEPT:],
    )


def _written_at(path: Path) -> float:
    return status.st_mtime if (status := stat_file(path)) else 0


def _read(path: Path) -> tuple[bytes, AnswerVerdict | None]:
    """The prompt, and the verdict on the answer; none for a run that Hermes itself knows to have failed."""
    file = open_regular(path)
    if file is None:
        return b"", None
    try:
        with file:
            data = file.read(_AT_ONCE)
            is_long_prompt = _PROMPT.rstrip() in data[:_OPENING] and _RESPONSE.rstrip() not in data
            data += file.read(MAX_TEXT_BYTES if is_long_prompt else _OPENING)
    except OSError as error:
        raise unreadable("cron/output", error) from None
    data = data.replace(b"\r\n", b"\n") if b"\r" in data[:_OPENING] else data
    head, _, answer = data[: 2 * _OPENING].partition(_SCRIPTS_ANSWER)
    if _BOOKED_AS_FAILED.search(head.partition(_PROMPT)[0].partition(_RESPONSE)[0]):
        return b"", None
    if not answer or _PROMPT in head:
        at = data.rfind(_RESPONSE)  # the prompt can quote the heading, as it does another job's output
        head, answer = (data[:at], data[at + len(_RESPONSE) : at + _OPENING]) if at >= 0 else (data, b"")
    return head.partition(_PROMPT)[2], judge(answer.decode(errors="replace"))


def _lack(data: bytes) -> str | None:
    prompt = data.decode(errors="replace")
    # Skills come before the engine's preamble, and the script's part after it.
    preamble = max(0, prompt.find(patterns.CRON_PREAMBLE.text))
    if _script_failed(f"\n{prompt[preamble:]}\n"):
        return SCRIPT
    in_bundle = f"\n{patterns.CRON_BUNDLE_NOTICE.text}" in prompt[:preamble]
    return SKILL if in_bundle or prompt.lstrip().startswith(patterns.CRON_SKILL_NOTICE.text) else None


def _script_failed(prompt: str) -> bool:
    """A job that is fed by another has that one's whole output, headings and all, quoted before its own part."""
    quoted = 0
    for heading in _HEADING.findall(prompt):
        if heading == "Prompt":
            quoted += 1
        elif not heading:  # the quotation was cut short
            quoted = 0
        elif not quoted:
            return bool(heading == _SCRIPT_ERROR)
        elif heading in ("Response", "Error"):
            quoted -= 1
    return False
