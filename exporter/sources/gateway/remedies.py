"""Restarting the gateway through whatever runs it."""

import os
import shutil
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from exporter.base.clean import clean
from exporter.base.clock import MINUTE
from exporter.base.command import short_environment
from exporter.base.errors import Unknown
from exporter.hermes.config import Malformed
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.issues import Cause
from exporter.probes import engine
from exporter.probes.gateway import GatewaySettings
from exporter.probes.gateway.liveness import Gateway, is_parked, serving_gateway
from exporter.screen import humanize
from exporter.screen.document import line, name
from exporter.screen.topic import View
from exporter.sdk.context import Context
from exporter.sdk.remedy import Aim, Condition, Effect, Launch, NotHere, NoUse, Plan, Program, Remedy, Site
from exporter.sources.gateway import INFO

_TO_STOP, _TO_START, _TO_CONNECT = 5 * MINUTE, 3 * MINUTE, 45.0

_Start = Callable[[Launch, Condition], Awaitable[Effect]]
"""The second argument waits for the new gateway."""


def _aims(view: View) -> list[Aim]:
    return [Aim(DEFAULT_PROFILE if view.facts.word(INFO, "evidence") == "root" else view.profile.name)]


def _plan(site: Site) -> Plan:
    context = site.look()
    if (gateway := serving_gateway(context)) is None:
        raise NoUse("that profile is parked" if is_parked(context) else "no gateway has run in that profile")
    if gateway.guest:
        context = context.of(context.home.root)
    how, start = _way(site, context, gateway)
    notes, first = [line("The gateway will be ", "restarted " if gateway.up else "started ", how, ".")], ""
    with suppress(Unknown):
        try:
            _ = context.config
        except Malformed:
            notes.append(line("⚠️ `config.yaml` does not parse, so the gateway would start without its settings."))
            first = "restore-config"
    carry_out = partial(_restart, site, gateway, start)
    return Plan(carry_out, (how, gateway.identity, gateway.up, first), notes, first, interrupts=True)


def _way(site: Site, context: Context, gateway: Gateway) -> tuple[str, _Start]:
    environment = short_environment(context.environment)
    if site.container:
        if (docker := shutil.which("docker")) is None:
            raise NotHere("`docker` was not found", ("docker", "restart", site.container))
        return f"with its container {name(site.container).text}", partial(
            _by_docker, Program([docker], environment), site
        )
    if command := site.service_restart(context.path):
        if command[0] == "sudo":
            raise NotHere("its service needs root", command)
        return f"by `{Path(command[0]).name}`", lambda launch, _: launch(Program(command, environment), _TO_STOP)
    # One step, so that no kill of ours can come between the old gateway's end and the new one's start.
    program = engine.hermes(site, context, "gateway", "run", "--replace")
    if "INVOCATION_ID" in context.environment and (systemd_run := shutil.which("systemd-run")):
        # We are a service, and systemd ends all that is in a service's control group when that stops.
        user = ["--user"] if os.geteuid() or "MANAGERPID" in context.environment else []
        scope = (systemd_run, *user, "--scope", "--collect", "--quiet", "--")
        program = program._replace(command=(*scope, *program.command))
    silent_for = context.now - (gateway.beat_at or context.now)
    frozen = gateway.process if silent_for > context.settings.of(GatewaySettings).frozen_after else None

    async def start(launch: Launch, is_up: Condition) -> Effect:
        run = partial(launch, program, _TO_START + MINUTE, until=is_up, stays=True)
        if (started := await run()).worked is not False or frozen is None:
            return started
        # 0.22 will not replace a gateway that does not answer and has a profile among its arguments.
        if (process := context.processes.find(frozen.pid)) and process.is_from(frozen.start_ticks):
            with suppress(ProcessLookupError):
                os.kill(frozen.pid, signal.SIGKILL)
        return await run()

    return "with no service", start


async def _by_docker(docker: Program, site: Site, launch: Launch, _: object) -> Effect:
    def command(*words: str) -> Program:
        return docker._replace(command=(*docker.command, *words))

    container, profile = site.container or "", site.view.profile.name
    if (restarted := await launch(command("restart", "-t", "60", container), _TO_STOP)).worked:
        # The official image leaves a gateway down that had been stopped. Where it is up, this does nothing.
        await launch(command("exec", container, "hermes", "-p", profile, "gateway", "start"), MINUTE)
    return restarted


async def _restart(site: Site, old: Gateway, start: _Start, launch: Launch) -> Effect:
    def new_gateway(context: Context) -> Gateway | None:
        gateway = serving_gateway(context)
        if not gateway or not gateway.up or old.identity.matches(gateway.identity.pid, gateway.identity.start_ticks):
            return None
        # For its first seconds it still says `running`, as the killed one left it.
        has_begun = gateway.heartbeat or gateway.platforms
        return gateway if has_begun and gateway.own_state and gateway.own_state.phase != "starting" else None

    def not_connected(gateway: Gateway) -> list[str]:
        states = {each.name: "" for each in old.platforms if each.state == "connected"}
        states |= {each.name: each.state for each in gateway.platforms}
        return [platform for platform, state in states.items() if state != "connected"]

    def connected(context: Context) -> Gateway | None:
        return gateway if (gateway := new_gateway(context)) and not not_connected(gateway) else None

    started = await start(launch, partial(site.until, new_gateway, _TO_START))
    if not await site.until(new_gateway, _TO_START if started.worked else 0):
        why = "" if started.worked is not False else f" (its command: {started.words})"
        return Effect(f"no new gateway came up{why}. The end of `logs/errors.log` may say why", False)
    if not (gateway := await site.until(connected, _TO_CONNECT) or await site.until(new_gateway, 0)):
        return Effect("a new gateway came up, and ended again. The end of `logs/errors.log` may say why", False)
    down = not_connected(gateway)
    names = [
        humanize.platform(clean(each).replace("`", "")) for each in down or (each.name for each in gateway.platforms)
    ]
    listed = f"{' and '.join(names)} {'is' if len(names) == 1 else 'are'}"
    if down:
        return Effect(f"the gateway is up, but {listed} not connected", False)
    if not names:
        return Effect("the gateway is up, with no platform connected", None)
    return Effect(f"the gateway is up and {listed} connected. No turn has run yet", True, is_untested=True)


REMEDIES = (
    Remedy(
        "restart",
        "Restart",
        _plan,
        by_hand="gateway restart",
        fits=lambda issue: not issue.cause or (issue.cause == Cause.CRASH and issue.updated_at is not None),
        aims=_aims,
        prepare=lambda site: engine.remember_environment(site.look()),
    ),
)
