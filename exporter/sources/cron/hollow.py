"""Runs that say `ok` although their script failed or a skill was missing. Only the engine's markers are read."""

import os
import re
from pathlib import Path

from exporter.base.clock import HOUR, MINUTE
from exporter.base.files import MB, list_folder, open_regular, unreadable
from exporter.hermes.patterns import host as patterns
from exporter.model.issues import warning
from exporter.probes.cron.jobs import Job
from exporter.sdk.source import Context
from exporter.sources.cron.logged import SKIPPED_SKILLS, last_logged

SCRIPT, SKILL = "script", "skill"

HOLLOW = warning(
    "cron",
    "cron_hollow",
    "The last run says `ok`, but its script failed or a skill was missing. The reason is `script` or `skill`.",
    subject="job id",
)

_SCRIPT_ERROR, _SCRIPT_OUTPUT = patterns.CRON_SCRIPT_ERROR.text, patterns.CRON_SCRIPT_OUTPUT.text
_HEADING = re.compile(
    rf"^(?:## (Prompt|Response|Error|{_SCRIPT_ERROR}|{_SCRIPT_OUTPUT})|\[\.\.\. output truncated \.\.\.\])$", re.M
)


def why_hollow(context: Context, job: Job) -> str | None:
    """Raises `Unknown` if its output cannot be read."""
    if job.error or not job.runs_agent or job.last_run_at is None:
        return None
    folder = f"{context.path}/cron/output/{job.id}"
    try:
        stamp = os.stat(folder).st_mtime_ns, job.last_run_at  # noqa: PTH116 - faster, and this runs for every job
    except FileNotFoundError:
        # With the output cleared away only the log can tell.
        logged = last_logged(context, SKIPPED_SKILLS).get(job.name_hash, 0)
        return SKILL if -MINUTE < job.last_run_at - logged < min(job.frequency.seconds or HOUR, HOUR) else None
    except OSError as error:
        raise unreadable("cron/output", error) from None
    return context.files.remember(folder, stamp, lambda: _marker(_newest_output(Path(folder))))


def _newest_output(folder: Path) -> str:
    newest = max((path for path in list_folder(folder) if path.suffix == ".md"), default=None)
    file = newest and open_regular(newest, "a job's output")
    if not file:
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
