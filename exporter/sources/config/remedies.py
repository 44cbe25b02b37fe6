"""Putting back the last `config.yaml` under which a turn or a job went well."""

import asyncio
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import partial

import msgspec

from exporter.base.errors import Unknown, Unsupported
from exporter.base.files import MAX_TEXT_BYTES, read_bytes, stat_file
from exporter.base.store import Format, Stored, write_atomically
from exporter.hermes.config import CONFIG_FILE, WRITTEN_BY_HERMES, Malformed, digest, parse_config
from exporter.hermes.fields import to_time
from exporter.hermes.sqlite import Database
from exporter.model.issues import Cause
from exporter.probes import state_db
from exporter.probes.cron.jobs import read_jobs
from exporter.probes.gateway.liveness import known_gateway
from exporter.screen.document import first_of, line, name
from exporter.screen.snapshot import OpenIssue
from exporter.sdk.context import Context
from exporter.sdk.remedy import KEPT_PREFIX, Effect, Launch, NotHere, NoUse, Plan, Remedy, Site
from exporter.sources.config.issues import CONFIG_INVALID
from exporter.sources.config.validity import VALID

_MOST_NAMED = 8
_SECTION = re.compile(rb"^([\w-]+):(.*?)(?=^[\w-]+:|\Z)", re.MULTILINE | re.DOTALL)
_CHOOSE_THE_MODEL = {"model", "providers", "custom_providers"}
# An apology is stored with no finish reason, if at all.
_LAST_GOOD_TURN = """
WITH recent AS (
  SELECT id, session_id, role, finish_reason, timestamp FROM messages WHERE id > (SELECT max(id) FROM messages) - 500)
SELECT timestamp, (
  SELECT timestamp FROM recent WHERE session_id = answer.session_id AND role = 'user' AND id < answer.id
  ORDER BY id DESC)
FROM recent AS answer WHERE role = 'assistant' AND finish_reason = 'stop' ORDER BY id DESC LIMIT 1
"""


class _Copy(msgspec.Struct):
    content: bytes = b""
    at: float = 0


COPY_FORMAT = Format(f"{KEPT_PREFIX}config", 1, _Copy)


def _stored(site: Site) -> Stored[_Copy]:
    return site.state.stored(COPY_FORMAT, site.view.profile.name)


def _fits(issue: OpenIssue) -> bool:
    return issue.kind == CONFIG_INVALID.name or issue.cause in (Cause.CONFIG, Cause.MODEL_GONE)


def _keep_copy(site: Site) -> None:
    context, stored = site.look(), _stored(site)
    path, copy = context.path / CONFIG_FILE, stored.value
    content, status = read_bytes(path, MAX_TEXT_BYTES), stat_file(path)  # in this order, or the time could be too early
    if not content or content == copy.content or not status or not os.access(context.path, os.W_OK):
        return
    since, view = status.st_ctime, site.view
    blamed = any(_fits(issue) and (issue.since or since) >= since for issue in view.profile.issues)
    if since >= view.now or not view.facts.value(VALID) or blamed:
        return
    differing = context.files.remember((path, _differing), (content, copy.content), lambda: _differing(content, copy))
    if (copy.content and not differing) or _has_worked(context, since, differing if copy.content else None):
        stored.value = _Copy(content, context.now)
        stored.save()


def _has_worked(context: Context, since: float, changed: list[str] | None) -> bool:
    """`changed` is `None` while there is no copy, and so none that a doubtful one could displace."""
    ended_at, began_at = 0.0, 0.0
    with suppress(Unsupported):
        ended_at, began_at = state_db.query(context, _last_good_turn) or (0, 0)
    jobs = [job for job in read_jobs(context) or () if not job.error and (job.last_run_at or 0) > since]
    if changed is None:
        return ended_at > since or bool(jobs)
    # The turn in which the agent makes the change still ends well, and so does one that a fallback answers.
    if _CHOOSE_THE_MODEL.isdisjoint(changed):
        return began_at > since or any(not job.runs_agent for job in jobs)
    models = state_db.query(context, _models_since, since) or ()
    chosen = _bare(context.config.model)
    return began_at > since and any(chosen in _bare(model) or _bare(model) in chosen for model in models)


def _last_good_turn(database: Database) -> tuple[float, float]:
    [(ended_at, began_at)] = database.rows(_LAST_GOOD_TURN) or [(0, 0)]
    return to_time(ended_at) or 0, to_time(began_at) or 0


def _models_since(database: Database, since: float) -> list[str]:
    query = (
        "SELECT DISTINCT model FROM session_model_usage WHERE task = '' AND last_seen > ? AND session_id IN"
        " (SELECT session_id FROM messages WHERE id > (SELECT max(id) FROM messages) - 500)"
    )
    return [str(model) for (model,) in database.rows(query, (since,))]


def _bare(model: str) -> str:
    """Hermes drops the vendor, and writes dots as dashes, for some providers."""
    return re.sub(r"\W", "", model.rpartition("/")[2].lower())


def _differing(content: bytes, copy: _Copy) -> list[str]:
    old = parse_config(copy.content)
    before: Mapping[str, object]
    try:
        before, now = ({str(key): digest("", tree[key]) for key in tree} for tree in (old, parse_config(content)))
    except Malformed:  # by its text, then, and only under names that the copy has: any other word may be a secret
        before, now = (
            {key.decode(): text.rstrip() for key, text in _SECTION.findall(each) if key.decode() in old}
            for each in (copy.content, content)
        )
    return sorted(key for key in {*before, *now} - {*WRITTEN_BY_HERMES} if before.get(key) != now.get(key))


def _plan(site: Site) -> Plan:
    context, copy = site.look(), _stored(site).value
    path = (context.path / CONFIG_FILE).resolve()  # a link stays a link
    if not copy.content:
        raise NoUse("there is no copy yet; one is kept once a turn or a job goes well while the bridge runs")
    content, status = read_bytes(path, MAX_TEXT_BYTES) or b"", stat_file(path) or context.path.stat()
    differing = _differing(content, copy)
    if content == copy.content or (not differing and site.view.facts.value(VALID)):
        raise NoUse("`config.yaml` is already the last one that worked")
    if site.issue and site.issue.cause == Cause.MODEL_GONE and _CHOOSE_THE_MODEL.isdisjoint(differing):
        raise NoUse("the copy names the same model")
    if not os.access(path.parent, os.W_OK) or (hasattr(os, "geteuid") and os.geteuid() not in (0, status.st_uid)):
        raise NotHere("the monitor may not replace `config.yaml`")
    sections = first_of([name(each) for each in differing], _MOST_NAMED)
    notes = [
        line(f"This puts back the last `config.yaml` that worked, from {site.view.ago(copy.at)}."),
        line("It differs in: ", sections, ".") if differing else line("It differs only in how it is written."),
        line("The present file is kept beside it." if content else None),
    ]
    return Plan(partial(_restore, site, content, copy.content), (content, copy.content), list(filter(None, notes)))


async def _restore(site: Site, replaced: bytes, content: bytes, _: Launch) -> Effect:
    context = site.look()
    path = (context.path / CONFIG_FILE).resolve()
    aside = path.with_name(f"{path.name}.replaced-{datetime.fromtimestamp(context.now, site.view.zone):%Y%m%d-%H%M%S}")

    def replace() -> Effect:
        status = stat_file(path)
        mode, owner = status.st_mode & 0o777 if status else 0o600, status or context.path.stat()
        if replaced:
            write_atomically(aside, replaced, mode, owner)
        write_atomically(path, content, mode, owner)
        if read_bytes(path, MAX_TEXT_BYTES) != content:
            return Effect("something else changed `config.yaml` at the same moment", False)
        done = "`config.yaml` is put back" + (f", and the other is kept as `{aside.name}`" if replaced else "")
        gateway = known_gateway(site.look())
        if gateway and not gateway.up:
            return Effect(f"{done}. The gateway is still down", True, then="restart")
        if gateway and status and (gateway.started_at or 0) > status.st_mtime:
            return Effect(f"{done}. The gateway started with the other, so it needs a restart", True, then="restart")
        return Effect(f"{done}. No turn has run yet", True, is_untested=True)

    try:
        return await asyncio.to_thread(replace)
    except (OSError, Unknown) as error:
        return Effect(f"`config.yaml` could not be replaced ({getattr(error, 'strerror', None) or error})", False)


REMEDIES = (Remedy("restore-config", "Restore config", _plan, fits=_fits, prepare=_keep_copy),)
