"""Files that another user has closed to Hermes, as `sudo hermes …` leaves them."""

import os
from collections.abc import Callable, Iterator
from os import R_OK, W_OK, X_OK

from exporter.base.files import stat_file
from exporter.base.inputs import depend_on_file
from exporter.model.metrics import gauge
from exporter.probes.gateway.files import HEARTBEAT_FILE
from exporter.probes.gateway.liveness import known_gateway
from exporter.sdk.source import Context, Finding, Unchecked
from exporter.sources.config.issues import FILE_UNREADABLE

Stat = Callable[[str], os.stat_result]

# What Hermes must be able to do with each. It replaces most files whole, which needs only their folder.
_NEEDS = {
    **dict.fromkeys(("config.yaml", ".env", "auth.json", "SOUL.md", "gateway.pid"), R_OK),
    **dict.fromkeys(("cron/jobs.json", "memories/MEMORY.md", "memories/USER.md", "sessions/sessions.json"), R_OK),
    **dict.fromkeys(("state.db", "state.db-wal", "kanban.db", "auth.lock", "gateway.lock"), R_OK | W_OK),
    **dict.fromkeys(("cron/executions.db", "cron/.tick.lock"), R_OK | W_OK),
    **dict.fromkeys(("logs/agent.log", "logs/errors.log", "logs/gateway.log"), W_OK),
    **dict.fromkeys(("cron", "cron/output", "logs", "memories", "sessions"), R_OK | W_OK | X_OK),
    "skills": R_OK | X_OK,
}
_CRON_AND_LOGINS = ("cron", "auth.", ".env")

CLOSED = gauge("config_unreadable_files", "Files that Hermes needs and that another user has closed to it.")


def read_access(context: Context, stat: Stat) -> Iterator[Finding]:
    home, closed = stat(str(context.path)), {}
    for name, needs in _NEEDS.items() if home.st_uid else ():  # nothing is closed to root
        path = f"{context.path}/{name}"
        depend_on_file(path)
        try:
            file = stat(path)
        except PermissionError:
            yield Unchecked(name)
        except OSError:
            continue
        else:
            # Only the owner can ask the system, which also knows of further groups and of ACLs.
            if _is_closed(file, home, needs) and not (os.geteuid() == home.st_uid and os.access(path, needs)):
                closed[name] = file.st_uid
    user = _other_user(context, home) if closed else None
    names = [name for name, owner in closed.items() if user not in (0, owner) and name.rpartition("/")[0] not in closed]
    yield CLOSED(len(names))
    yield from (FILE_UNREADABLE(name, name=name, critical=name.startswith(_CRON_AND_LOGINS)) for name in names)


def _is_closed(file: os.stat_result, home: os.stat_result, needs: int) -> bool:
    allowed = file.st_mode >> 3 if file.st_gid == home.st_gid else file.st_mode
    return file.st_uid != home.st_uid and allowed & needs != needs


def _other_user(context: Context, home: os.stat_result) -> int | None:
    """Whom a live gateway runs as, if not the home's owner, as in some containers. Its heartbeat is its own file."""
    gateway = known_gateway(context)
    if gateway is None or not gateway.up:
        return None
    beat = stat_file((context.home.root if gateway.guest else context.profile).path / HEARTBEAT_FILE)
    return beat.st_uid if beat and _is_closed(beat, home, R_OK) else None
