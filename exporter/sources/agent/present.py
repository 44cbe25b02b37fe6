"""One profile's present state, from the plugin's reports and the gateway's files."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import msgspec

from exporter.base.clean import clean, mask_secrets, printable
from exporter.base.errors import Unknown, Unsupported
from exporter.hermes.admissions import STARTED, pending_admissions
from exporter.model.status import AgentState, Attention, LastError, Outcome, Platform, Status, Turn
from exporter.plugin import record
from exporter.probes import state_db
from exporter.probes.cron.jobs import read_jobs
from exporter.probes.cron.known import CronSettings
from exporter.probes.cron.runs import read_history
from exporter.probes.gateway import GatewaySettings
from exporter.probes.gateway.chat_turns import chat_turns
from exporter.probes.gateway.liveness import AT_REST, Gateway, serving_gateway
from exporter.probes.plugin.reports import SILENT, Life, Report, Reports, plugin_reports
from exporter.probes.providers import model_is_failing
from exporter.sdk.source import Context

_EXCERPT_LENGTH = 200
_PROCESS_DIED = "process_died"


def profile_status(context: Context) -> Status:
    reports = plugin_reports(context)
    gateway, problem = _gateway(context, reports)
    turns = sorted(_turns(context, reports), key=lambda turn: turn.ended_at or turn.started_at)
    running = tuple(turn for turn in turns if turn.outcome is None)
    ended = tuple(turn for turn in turns if turn.ended_at and context.now - turn.ended_at <= record.KEPT)
    waits = (Attention(t.id, t.waiting_for, t.waiting_since) for t in running if t.waiting_for and t.waiting_since)
    attention = min(waits, key=lambda wait: wait.since, default=None)
    since: float | None = None
    if attention:
        state, since = AgentState.ATTENTION, attention.since
    elif running:
        state, since = AgentState.BUSY, running[0].started_at
    elif gateway and not (gateway.guest and reports.gateway) and _has_chat_turn(context, gateway):
        state = AgentState.BUSY  # also with the plugin: setting a turn up takes seconds before its first hook
    elif gateway and not reports.gateway and (since := _cron_turn_start(context, gateway)):
        state = AgentState.BUSY
    elif problem:
        state = AgentState.UNKNOWN
    else:
        state, since = _at_rest(context, gateway, turns, reports)
    return Status(
        state=state,
        since=since,
        updated_at=context.now,
        problem=problem,
        plugin=any(report.life is Life.ALIVE for report in reports.latest),
        turns=running,
        ended=ended,
        attention=attention,
        platforms=_platforms(context, gateway) if gateway else (),
        last_error=_last_error(reports, turns),
    )


def _gateway(context: Context, reports: Reports) -> tuple[Gateway | None, str | None]:
    try:
        gateway = serving_gateway(context)
    except Unknown as error:
        return None, str(error)
    # On a full disk the heartbeat stops with the plugin's file, and neither tells what goes on.
    report = reports.gateway
    if (
        report
        and context.now - report.file.written_at > context.settings.of(GatewaySettings).frozen_after
        and not context.settling
    ):
        return gateway, reports.problem or SILENT
    return gateway, reports.problem


def _has_chat_turn(context: Context, gateway: Gateway) -> bool:
    """A gateway that serves several profiles has one count for all of them, but a queue for each."""
    if not gateway.up or chat_turns(context, gateway):
        return gateway.up
    with suppress(Unknown, Unsupported):
        return any(each.status == STARTED for each in state_db.query(context, pending_admissions) or ())
    return False


def _cron_turn_start(context: Context, gateway: Gateway) -> float | None:
    """The gateway counts only chat turns, so without the plugin the history has to tell of cron's."""
    try:
        history, jobs = context.shared(read_history), read_jobs(context) or ()
    except (Unknown, Unsupported):
        return None
    if history is None or not gateway.up:
        return None
    earliest = max(gateway.started_at or 0, context.now - context.settings.of(CronSettings).stuck_after)
    runs = (run for job in jobs if job.runs_agent and job.id in history.by_job for run in history.by_job[job.id].open)
    return min((run.claimed_at for run in runs if run.claimed_at >= earliest), default=None)


def _at_rest(
    context: Context, gateway: Gateway | None, turns: Sequence[Turn], reports: Reports
) -> tuple[AgentState, float | None]:
    if gateway is None or not gateway.up:
        return AgentState.IDLE if gateway and gateway.ended == AT_REST else AgentState.OFFLINE, None
    if any(platform.state != "connected" for platform in gateway.platforms) or model_is_failing(context):
        return AgentState.DEGRADED, None
    known_since = (gateway.started_at, *(turn.ended_at for turn in turns)) if reports.gateway else ()
    return AgentState.IDLE, max(filter(None, known_since), default=None)


def _platforms(context: Context, gateway: Gateway) -> tuple[Platform, ...]:
    return tuple(
        Platform(profile=context.profile.name, name=clean(entry.name), up=gateway.up and entry.state == "connected")
        for entry in gateway.platforms
    )


def _turns(context: Context, reports: Reports) -> Iterator[Turn]:
    for report in reports.latest:
        key = (context.profile.name, report.file.writer, _listed)
        yield from context.files.remember(key, report, partial(_listed, context, report))


def _listed(context: Context, report: Report) -> tuple[Turn, ...]:
    turns = [_cleaned(turn, context.profile.name) for turn in report.file.turns]
    if report.life is Life.DEAD:
        return tuple(turn if turn.outcome else _cut_short(turn, report.file.written_at) for turn in turns)
    return tuple(turn for turn in turns if turn.outcome or report.life is Life.ALIVE)


def _cut_short(turn: Turn, at: float) -> Turn:
    outcome, error = (Outcome.FAILED, turn.error) if turn.error else (Outcome.LOST, _PROCESS_DIED)
    return msgspec.structs.replace(
        turn, outcome=outcome, error=error, ended_at=at, tool=None, waiting_for=None, waiting_since=None
    )


def _cleaned(turn: record.Turn, profile: str) -> Turn:
    thread = turn.discord_thread_id
    return Turn(
        id=printable(turn.id)[:64],
        profile=profile,
        platform=clean(turn.platform),
        model=turn.model and clean(turn.model),
        provider=turn.provider and clean(turn.provider),
        reasoning_effort=turn.reasoning_effort and clean(turn.reasoning_effort),
        step=turn.step,
        tool=turn.tool and clean(turn.tool),
        tools=tuple(map(clean, turn.tools)),
        tool_calls=turn.tool_calls,
        context_tokens=turn.context_tokens,
        context_limit=turn.context_limit,
        started_at=turn.started_at,
        progress_at=turn.progress_at,
        waiting_for=turn.waiting_for and clean(turn.waiting_for),
        waiting_since=turn.waiting_since,
        ended_at=turn.ended_at,
        outcome=Outcome(turn.outcome) if turn.outcome else None,
        error=turn.error and clean(turn.error),
        discord_thread_id=thread if thread and thread.isascii() and thread.isdigit() else None,
        excerpt=turn.excerpt and mask_secrets(printable(turn.excerpt[:_EXCERPT_LENGTH]))[:_EXCERPT_LENGTH],
    )


def _last_error(reports: Reports, turns: Sequence[Turn]) -> LastError | None:
    recorded = (report.file.last_error for report in reports.latest)
    errors = [LastError(clean(failure.kind), failure.at) for failure in recorded if failure]
    errors += [LastError(turn.error, turn.ended_at) for turn in turns if turn.error and turn.ended_at]
    return max(errors, key=lambda error: error.at, default=None)
