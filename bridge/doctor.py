"""The checks of `hermes-bridge doctor`. None of them sends a message or changes anything."""

import asyncio
import os
import platform
from collections.abc import Iterable, Iterator
from contextlib import closing
from urllib.parse import urlsplit

from bridge.alertmanager.inbox import INBOX_FORMAT
from bridge.alertmanager.message import refusal_advice
from bridge.channels.freshness import Age, current_records, is_watched, judge_ticks, last_run
from bridge.channels.interface import Failed
from bridge.channels.ntfy import NtfyTopic, find_dead_man_topic, push_every
from bridge.channels.registry import HOW_TO_ADD_ONE, Service, all_services
from bridge.control.checks import check_control
from bridge.feeds.feed import look_once
from bridge.host.state import bridge_folder, is_bridge_running, is_embedded, why_unwritable
from bridge.screen.gaps import not_checked
from bridge.settings import Settings
from exporter.base.addresses import is_loopback
from exporter.base.clock import DAY, Clock
from exporter.base.errors import NotReady, SetupError, Unknown
from exporter.base.state_folder import Role, StateFolder
from exporter.base.store import Problem, Stored
from exporter.collect.local import watched_home
from exporter.collect.runner import Runner
from exporter.hermes.home import NoHome, Profile, usual_home
from exporter.hermes.process_table import ProcessTable
from exporter.hermes.processes import SystemProcesses
from exporter.screen.humanize import duration
from exporter.screen.snapshot import LOCAL
from exporter.sdk.checkup import Checkup, Level
from exporter.service.docker import container_of, hermes_containers
from exporter.service.launchd import LOCAL_NETWORK
from exporter.sources import declared

_SIGNS_OF_A_HOME = ("config.yaml", ".env", "state.db", "gateway_state.json")
_READ_BY_US = (*_SIGNS_OF_A_HOME, "gateway.pid", "cron", "cron/jobs.json", "logs/errors.log", "memories", "kanban.db")
_NTFY_SHARE = 0.5
"""Of the day's messages. Alerts and the other senders at this address need the rest."""
_RECORD_FIXES = {
    Problem.DAMAGED: "is damaged; the next run sets it aside and looks for the pinned message",
    Problem.NEWER: "is from a newer release; upgrade, or give this one its own `bridge.state_dir`",
    Problem.UNREADABLE: "cannot be read; run as its owner",
}


def check_all(settings: Settings) -> Iterator[Checkup]:
    try:
        if is_embedded(settings):
            yield from check_hermes(settings, SystemProcesses())
        yield from check_state_folder(settings)
        yield from check_bridge(settings, Clock())
        yield from check_exporter(settings, Clock())
    except NotReady as error:
        yield Checkup(Level.FAILED, "Home", _in_docker(settings, error))
    yield from check_local_network(settings)
    yield from check_channels(settings)
    yield from check_control(settings)
    yield from check_heartbeat(settings)


def next_step(checkups: Iterable[Checkup]) -> str:
    """A bridge is worth starting only once all that it needs is right."""
    faults = [each for each in checkups if each.level in (Level.FAILED, Level.WARNING)]
    first = min(faults, key=lambda each: (each.level is Level.WARNING, each.topic == "Bridge"), default=None)
    if first is None:
        return "Next: nothing needs fixing. `hermes-bridge test-alert` proves that an alert reaches you."
    return f"Next ({first.topic}): {first.text.partition('; ')[2] or first.text}"


def _in_docker(settings: Settings, error: NotReady) -> str:
    if container := container_of(settings.exporter.home or usual_home(os.environ)):
        return container.why_closed() or str(error)
    if isinstance(error, NoHome) and (containers := hermes_containers()):
        return f"Hermes runs in the container `{containers[0].name}`; run `hermes-bridge setup`, which finds its home"
    return str(error)


def check_hermes(settings: Settings, processes: ProcessTable) -> Iterator[Checkup]:
    home, state = watched_home(settings), StateFolder(None, "exporter", Role.DRY_RUN)
    if not any(os.path.lexists(home.given.path / sign) for sign in _SIGNS_OF_A_HOME):
        advice = "name the folder with Hermes' config.yaml by --home DIR"
        yield Checkup(Level.FAILED, "Home", f"{home.given.path} holds none of Hermes' files; {advice}")
        return
    with closing(Runner(home, settings, state, processes=processes, clock=Clock(), environment=os.environ)) as runner:
        contexts = runner.contexts()
        yield Checkup(Level.PASSED, "Home", f"{home.root.path} ({', '.join(each.profile.name for each in contexts)})")
        yield _rights([each.profile for each in contexts])
        for context in contexts:
            label = "" if len(contexts) == 1 else f" [{context.profile.name}]"
            for source, examine in declared("doctor", "examine").items():
                try:
                    checkups = [] if source in settings.exporter.disabled else list(examine(context))
                except Unknown as error:
                    checkups = [Checkup(Level.UNCHECKED, source.capitalize(), str(error))]
                yield from (each._replace(topic=each.topic + label) for each in checkups)


def _rights(profiles: list[Profile]) -> Checkup:
    read = ("", "profiles", *_READ_BY_US)
    paths = [profile.path / name for profile in profiles for name in read]
    denied = [str(path) for path in paths if os.path.lexists(path) and not os.access(path, os.R_OK)]
    if denied and (container := container_of(profiles[0].path)) and (problem := container.why_closed()):
        return Checkup(Level.FAILED, "Rights", problem)
    if denied:
        return Checkup(Level.FAILED, "Rights", f"cannot read {', '.join(denied[:3])}; run as the user that runs Hermes")
    return Checkup(Level.PASSED, "Rights", "Hermes' files are readable")


def check_state_folder(settings: Settings) -> Iterator[Checkup]:
    folder = bridge_folder(settings).absolute()
    record = next((stored for _, stored in current_records(folder, settings) if stored.problem), None)
    if reason := why_unwritable(folder):
        advice = "free the disk, or set `bridge.state_dir` to a writable folder"
        yield Checkup(Level.FAILED, "State", f"cannot write in {folder} ({reason}); {advice}")
    elif record and record.problem:
        yield Checkup(Level.FAILED, "State", f"{record.path} {_RECORD_FIXES[record.problem]}")
    else:
        yield Checkup(Level.PASSED, "State", str(folder))


def check_bridge(settings: Settings, clock: Clock) -> Iterator[Checkup]:
    run = last_run(bridge_folder(settings))
    ticks = judge_ticks(run, clock.now())
    is_running = is_bridge_running(settings)
    if is_running and run.ticked_at and ticks.age is Age.STALE and clock.now() > run.ticked_at:
        yield Checkup(Level.FAILED, "Bridge", "it runs, but has stopped recording its updates; restart it")
    elif is_watched(settings, clock.now()):
        yield Checkup(Level.PASSED, "Bridge", "it is running" if is_running else "`once` runs on time")
    else:
        advice = "start its service, or run `hermes-bridge setup` to install one"
        yield Checkup(Level.FAILED, "Bridge", f"none is running with these settings, so nothing is watched; {advice}")
    if is_watched(settings, clock.now()):
        yield from (Checkup(Level.FAILED, f"Alerts to {name}", advice) for name, advice in run.failing.items())
        yield from (Checkup(Level.FAILED, *trouble) for trouble in run.troubles.items())
    yield from _check_relay(settings, clock)


def _check_relay(settings: Settings, clock: Clock) -> Iterator[Checkup]:
    inbox = Stored(bridge_folder(settings) / INBOX_FORMAT.file_name(), INBOX_FORMAT, writable=False).value
    if advice := refusal_advice(inbox.refused, clock.now(), has_token=bool(settings.bridge.alertmanager.token_file)):
        yield Checkup(Level.FAILED, "Relay", advice)


def check_exporter(settings: Settings, clock: Clock) -> Iterator[Checkup]:
    for installation in look_once(settings, clock).installations:
        topic = "Exporter" if installation.name == LOCAL else f"Exporter {installation.name}"
        if installation.failure:
            advice = "start `hermes-exporter` there, and check the URL and its `token_file`"
            yield Checkup(Level.FAILED, topic, f"{installation.failure}; {advice}")
            continue
        yield Checkup(Level.PASSED, topic, f"answers; the agent's status is {installation.health}")
        for gap in not_checked(installation):
            what = f"[{gap.profile}] {gap.source or 'the profile'} is not checked ({gap.reason})"
            yield Checkup(Level.WARNING, topic, f"{what}; mend that, or list the source in `exporter.disabled`")


def check_local_network(settings: Settings) -> Iterator[Checkup]:
    """This command is let through where the service may not be, so its own success proves nothing."""
    hosts = (urlsplit(each.url).hostname or "" for each in settings.bridge.exporters)
    if not all(map(is_loopback, hosts)) and platform.system() == "Darwin":
        yield Checkup(Level.UNCHECKED, "Local network", LOCAL_NETWORK)


def check_heartbeat(settings: Settings) -> Iterator[Checkup]:
    bridge = settings.bridge
    if bridge.heartbeat_url and "Heartbeat" not in last_run(bridge_folder(settings)).troubles:
        yield Checkup(Level.PASSED, "Heartbeat", "`heartbeat_url` is set")
    try:
        if topic := find_dead_man_topic(settings):
            yield _dead_man(topic, settings, Clock().now())
        elif not bridge.heartbeat_url:
            advice = "run `hermes-bridge setup` for a dead-man on ntfy, or set `bridge.heartbeat_url`"
            yield Checkup(Level.WARNING, "Heartbeat", f"nothing would tell you of a dead machine; {advice}")
    except SetupError as error:
        yield Checkup(Level.FAILED, "Dead-man", str(error))


def _dead_man(topic: NtfyTopic, settings: Settings, now: float) -> Checkup:
    if isinstance(outcome := asyncio.run(topic.rehearse("doctor")), Failed):
        return Checkup(Level.FAILED, "Dead-man", outcome.advice)
    if today := asyncio.run(topic.allowance()):
        limit, pushes = (
            today.messages + today.messages_remaining,
            DAY / max(push_every(settings), settings.bridge.period),
        )
        if pushes > _NTFY_SHARE * limit or pushes * (1 - now % DAY / DAY) > today.messages_remaining:
            what = (
                f"it takes {pushes:.0f} messages a day, and this IP address has {today.messages_remaining} of {limit}"
            )
            return Checkup(Level.WARNING, "Dead-man", f"{what} left today; raise `bridge.dead_man.after`")
    return Checkup(Level.PASSED, "Dead-man", f"ntfy would tell you within {duration(settings.bridge.dead_man.after)}")


def check_channels(settings: Settings) -> Iterator[Checkup]:
    first, *others = (_findings(service, settings) for service in all_services())
    if not first:
        level = Level.UNCHECKED if any(others) else Level.FAILED
        yield Checkup(level, all_services()[0].name, f"no bot is set up; {HOW_TO_ADD_ONE}")
    yield from (finding for findings in (first, *others) for finding in findings)


def _findings(service: Service, settings: Settings) -> list[Checkup]:
    try:
        return list(service.check(settings))
    except SetupError as error:
        return [Checkup(Level.FAILED, service.name, str(error))]
