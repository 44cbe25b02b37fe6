"""Agents for launchd."""

import plistlib
from pathlib import Path

from bridge.service.job import Job, Printout

# launchd has no file of variables.
_WITH_SECRETS = ("/bin/sh", "-c", 'set -a && . "$0" && exec "$@"')


def agent(job: Job) -> Printout:
    label = f"local.{job.name}"
    log = str(Path.home() / "Library" / "Logs" / f"{job.name}.log")
    loader = (*_WITH_SECRETS, str(job.secrets_file)) if job.secrets else ()
    plist = {
        "Label": label,
        "ProgramArguments": [*loader, *job.command],
        "EnvironmentVariables": dict(job.environment),
        "RunAtLoad": True,
        **({"StartInterval": job.every} if job.every else {"KeepAlive": True}),
        "StandardOutPath": log,
        "StandardErrorPath": log,
    }
    file = f"~/Library/LaunchAgents/{label}.plist"
    steps = [
        f"Save this as {file} (mkdir -p ~/Library/LaunchAgents)",
        f"launchctl bootstrap gui/$(id -u) {file}    # it runs while you are logged in",
        f"tail -f ~/Library/Logs/{job.name}.log",
    ]
    return Printout(plistlib.dumps(plist, sort_keys=False).decode().rstrip(), steps)
