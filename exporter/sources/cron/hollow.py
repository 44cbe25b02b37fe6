"""Runs that say `ok` although their script failed or a skill was missing. Only the engine's own words are read."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from exporter.base.clock import CLOCK_SLACK, HOUR
from exporter.base.errors import Unknown
from exporter.base.files import MB, list_folder, open_regular, stat_file
from exporter.probes.cron.jobs import Job
from exporter.sdk.source import Context
from exporter.sources.cron import patterns
from exporter.sources.cron.issues import SCRIPT, SKILL
from exporter.sources.cron.logged import SKIPPED_SKILLS, last_logged

_LOOK_AGAIN_AFTER = 30.0


_SCRIPT_ERROR, _SCRIPT_OUTPUT = patterns.CRON_SCRIPT_ERROR.text, patterns.CRON_SCRIPT_OUTPUT.text
_HEADING = re.compile(
    rf"^(?:## (Prompt|Response|Error|{_SCRIPT_ERROR}|{_SCRIPT_OUTPUT})|\[\.\.\. output truncated \.\.\.\])$", re.M
)


@dataclass
class _Markers:
    by_output: dict[tuple[str, float | None, int], str | None] = field(default_factory=dict)


def read_hollow(context: Context, jobs: Sequence[Job]) -> dict[str, str | Unknown]:
    """The reason for each job whose last run was hollow, or why that cannot be told."""
    # Hermes saves the output before it records the run. The timer is for output that was unreadable or cleared away.
    stamp = jobs, context.now // _LOOK_AGAIN_AFTER
    return context.files.remember((context.path, _hollow_jobs), stamp, lambda: dict(_hollow_jobs(context, jobs)))


def _hollow_jobs(context: Context, jobs: Sequence[Job]) -> Iterator[tuple[str, str | Unknown]]:
    markers = context.memory(_Markers)
    earlier, markers.by_output = markers.by_output, {}
    logged = last_logged(context, SKIPPED_SKILLS)
    for job in (job for job in jobs if job.runs_agent and job.last_run_at and not job.error):
        folder = context.path / "cron" / "output" / job.id
        try:
            reason = None
            if status := stat_file(folder):
                key = job.id, job.last_run_at, status.st_mtime_ns
                reason = markers.by_output[key] = earlier[key] if key in earlier else _marker(_newest_output(folder))
            if not reason and (time := logged.get(job.name_hash)) and time < context.now + CLOCK_SLACK:
                has_namesake = sum(other.name_hash == job.name_hash for other in jobs) > 1
                reason = SKILL if not (status and has_namesake) and _is_of_newest_run(time, job, folder) else None
        except Unknown:
            yield job.id, Unknown("cron/output is unreadable")
        else:
            if reason:
                yield job.id, reason


def _is_of_newest_run(logged_at: float, job: Job, folder: Path) -> bool:
    """A run logs the line as it begins, so one that is later than the last run is of the run under way."""
    if (job.last_run_at or 0) - logged_at >= min(job.frequency.seconds or HOUR, HOUR):
        return False
    return not any((status := stat_file(path)) and status.st_mtime > logged_at for path in _outputs(folder)[-2:-1])


def _outputs(folder: Path) -> list[Path]:
    return sorted(path for path in list_folder(folder) if path.suffix == ".md")


def _newest_output(folder: Path) -> str:
    outputs = _outputs(folder)
    file = open_regular(outputs[-1]) if outputs else None
    if file is None:
        return ""
    with file:
        return file.read(MB).decode(errors="replace").replace("\r\n", "\n")


def _marker(output: str) -> str | None:
    prompt = output.partition("\n## Prompt\n")[2].lstrip()
    # Skills come before the engine's preamble, and the script's part after it.
    preamble = prompt.find(patterns.CRON_PREAMBLE.text)
    if _script_failed(prompt[max(0, preamble) :]):
        return SCRIPT
    in_bundle = f"\n{patterns.CRON_BUNDLE_NOTICE.text}" in prompt[: max(0, preamble)]
    return SKILL if in_bundle or prompt.startswith(patterns.CRON_SKILL_NOTICE.text) else None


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
