"""Agents for launchd."""

import plistlib
from pathlib import Path

from exporter.service.job import BAD_SETTINGS, Printout, ServiceJob

FOLDER = "~/Library/LaunchAgents"
LOCAL_NETWORK = (
    "macOS lets a terminal reach the local network, but a service only once you allow it: "
    "see System Settings > Privacy & Security > Local Network"
)
# launchd has no file of variables.
_WITH_SECRETS = ("/bin/sh", "-c", 'set -a && . "$0" && exec "$@"')
# It tells only success from failure, so bad settings must look like the one and every other end like the other.
_UNTIL_BAD_SETTINGS = (
    "/bin/sh",
    "-c",
    f'"$@" & trap "kill $!; wait $!; exit 1" TERM INT; wait $!; [ $? = {BAD_SETTINGS} ]',
    "sh",
)


def label_of(name: str) -> str:
    return f"local.{name}"


def agent(job: ServiceJob, domain: str = "gui") -> Printout:
    """One domain alone takes it: one that both took would run twice."""
    label = label_of(job.name)
    log = str(Path.home() / "Library" / "Logs" / f"{job.name}.log")
    loader = (*_WITH_SECRETS, str(job.secrets_file)) if job.secrets else ()
    plist = {
        "Label": label,
        "ProgramArguments": [*loader, *(() if job.every else _UNTIL_BAD_SETTINGS), *job.command],
        "EnvironmentVariables": dict(job.environment),
        "RunAtLoad": True,
        **({"LimitLoadToSessionType": "Background"} if domain == "user" else {}),
        **({"StartInterval": job.every} if job.every else {"KeepAlive": {"SuccessfulExit": False}}),
        "StandardOutPath": log,
        "StandardErrorPath": log,
    }
    file = f"{FOLDER}/{label}.plist"
    steps = [
        f"Save this as {file} (mkdir -p {FOLDER})",
        f"launchctl bootstrap {domain}/$(id -u) {file}    # it runs while you are logged in",
        f"tail -f ~/Library/Logs/{job.name}.log",
    ]
    return Printout(plistlib.dumps(plist, sort_keys=False).decode().rstrip(), steps)
