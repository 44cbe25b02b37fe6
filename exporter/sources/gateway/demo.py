from exporter.base.clock import MINUTE
from exporter.hermes.process_table import Usage
from exporter.sdk.stage import PID, START_TICKS, UPTIME, Stage
from exporter.sources.gateway import issues


def populate(stage: Stage) -> None:
    staged = stage.processes.add(PID, START_TICKS, stage.now - UPTIME)
    staged.usage = Usage(resident_bytes=284_000_000, cpu_seconds=912.5, descriptors=41, descriptor_limit=1024)
    identity = {"pid": PID, "kind": "hermes-gateway", "argv": ["hermes", "gateway", "run"], "start_time": START_TICKS}
    connected = {"state": "connected", "updated_at": stage.iso(UPTIME - 5), "writer_pid": PID}
    state = {"gateway_state": "running", "active_agents": 0, "code_version": "0.22.2", "updated_at": stage.iso(20)}
    stage.write("gateway.pid", identity)
    stage.write("gateway_state.json", identity | state | {"platforms": {"telegram": connected}})
    stage.write("gateway-starts.log", f"{stage.now - UPTIME}\n")
    _beat(stage, 12)
    stage.log(UPTIME, "Security posture audit found 0 issue(s)")


def _beat(stage: Stage, seconds_ago: float) -> None:
    memory = {"mem_total_kib": 3_900_000, "mem_available_kib": 2_300_000}
    beat = {"pid": PID, "updated_at": stage.iso(seconds_ago), "start_time": stage.now - UPTIME, "mem": memory}
    stage.write("state/gateway.heartbeat", beat)


def _killed(stage: Stage) -> None:
    del stage.processes.by_pid[PID]


def _restart_loop(stage: Stage) -> None:
    stage.write("gateway-starts.log", "".join(f"{stage.now - minutes * MINUTE}\n" for minutes in range(6, 0, -1)))


def _descriptors_low(stage: Stage) -> None:
    stage.processes.by_pid[PID].usage = Usage(descriptors=990, descriptor_limit=1024)


def _platform_down(stage: Stage) -> None:
    with stage.edit("gateway_state.json") as state:
        state["platforms"]["discord"] = {"state": "retrying", "updated_at": stage.iso(9 * MINUTE), "writer_pid": PID}


def _platform_missing(stage: Stage) -> None:
    with stage.edit("gateway_state.json") as state:
        state["platforms"] = {}
    stage.log(UPTIME - 2, "No adapter available for telegram")


def _profile_parked(stage: Stage) -> None:
    stage.write("profiles/work/SOUL.md", "Be brief.")
    with stage.edit("gateway_state.json") as state:
        state["parked_profiles"] = {"work": "session store unusable: unable to open database file"}


SCENES = {
    issues.PROFILE_PARKED: _profile_parked,
    issues.GATEWAY_DOWN: _killed,
    issues.GATEWAY_FROZEN: lambda stage: _beat(stage, 11 * MINUTE),
    issues.GATEWAY_RESTART_LOOP: _restart_loop,
    issues.GATEWAY_DESCRIPTORS_LOW: _descriptors_low,
    issues.DISPATCH_HALTED: lambda stage: stage.write("ESTOP", ""),
    issues.PLATFORM_DOWN: _platform_down,
    issues.PLATFORM_MISSING: _platform_missing,
}
