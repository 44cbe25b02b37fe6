"""Stands in for `systemctl`, `loginctl`, `launchctl` and `docker`. It really starts a job, and refuses as they do.

It is run as `python manager_program.py FOLDER PROGRAM WORDS...`, and keeps what it knows in FOLDER.
"""

import json
import os
import plistlib
import shlex
import subprocess
import sys
from pathlib import Path

import psutil
from dotenv import dotenv_values

FOLDER, UNITS = Path(sys.argv[1]), Path.home() / ".config/systemd/user"
# A file named `ssh` says that nobody is logged in at the screen.
SESSIONS = {f"user/{os.getuid()}": "Background"} | ({} if (FOLDER / "ssh").exists() else {f"gui/{os.getuid()}": "Aqua"})


def process_of(name):
    try:
        process = psutil.Process(int((FOLDER / f"{name}.pid").read_text()))
        return process if process.status() != psutil.STATUS_ZOMBIE else None
    except (OSError, psutil.Error):
        return None


def stop(name):
    if process := process_of(name):
        process.terminate()
        while process_of(name):
            psutil.wait_procs([process], 0.1)
    (FOLDER / f"{name}.pid").unlink(missing_ok=True)


def start(name, command, variables):
    """With nothing of the caller's environment."""
    with (FOLDER / f"{name}.log").open("ab") as log:
        env = {"HOME": str(Path.home()), **variables}
        job = subprocess.Popen(
            command, env=env, cwd="/", stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
    (FOLDER / f"{name}.pid").write_text(str(job.pid))


def start_unit(unit):
    """As it was at the last `daemon-reload`."""
    rows = [row.partition("=") for row in json.loads((FOLDER / "loaded").read_text())[unit].splitlines()]
    command, variables, files = (
        [word for key, _, value in rows if key == wanted for word in shlex.split(value.replace("%%", "%"))]
        for wanted in ("ExecStart", "Environment", "EnvironmentFile")
    )
    env = dict(each.split("=", 1) for each in variables)
    for file in files:
        with Path(file).open() as secrets:
            env |= dotenv_values(stream=secrets, interpolate=False)
    start(unit, [command[0], *(word.replace("$$", "$") for word in command[1:])], env)


def systemctl(*words):
    match words:
        case ["show-environment"]:
            pass
        case ["daemon-reload"]:
            (FOLDER / "loaded").write_text(json.dumps({file.name: file.read_text() for file in UNITS.glob("*.*")}))
        case ["enable", unit]:
            assert "WantedBy=" in (UNITS / unit).read_text()
            (FOLDER / f"{unit}.enabled").touch()
        case ["enable", "--now", unit]:
            systemctl("enable", unit)
            start_unit(unit)
        case ["restart", name]:
            stop(unit := name if "." in name else f"{name}.service")
            start_unit(unit)
        case ["is-failed", unit]:
            sys.exit(not (FOLDER / f"{unit}.pid").exists() or bool(process_of(unit)))
        case ["disable", "--now", *units] if all((UNITS / unit).exists() for unit in units):
            for unit in units:
                (FOLDER / f"{unit}.enabled").unlink(missing_ok=True)
                stop(unit)
        case _:
            raise ValueError(words)


def launchctl(*words):
    job = words[-1].replace("/", "-")
    is_loaded = (FOLDER / f"{job}.pid").exists()
    match words:
        case ["print", target]:
            sys.exit(0 if target in SESSIONS or is_loaded else 113)
        case ["bootout", _] if is_loaded:
            stop(job)
        case ["kickstart", "-k", _] if is_loaded:
            stop(job)
            start_agent(job)
        case ["bootstrap", domain, file] if domain in SESSIONS:
            plist = plistlib.loads(Path(file).read_bytes())
            job = f"{domain}/{plist['Label']}".replace("/", "-")
            assert SESSIONS[domain] in plist.get("LimitLoadToSessionType", "Aqua"), "it is not for this session"
            assert not process_of(job), "it is loaded already"
            (FOLDER / f"{job}.plist").write_bytes(Path(file).read_bytes())
            start_agent(job)
        case _:
            raise ValueError(words)


def docker(*words):
    file = FOLDER / "containers.json"
    containers = {each["Name"][1:]: each for each in json.loads(file.read_text())} if file.exists() else {}
    match words:
        case ["ps", "--all", "--quiet"]:
            print(*containers, sep="\n")
        case ["inspect", *names]:
            print(json.dumps([containers[name] for name in names]))
        case ["exec", name, "hermes", "plugins", "enable", plugin, "--no-allow-tool-override"]:
            Path(containers[name]["Mounts"][0]["Source"], "config.yaml").write_text(f"plugins: {{enabled: [{plugin}]}}")
        case _:
            raise ValueError(words)


def start_agent(job):
    plist = plistlib.loads((FOLDER / f"{job}.plist").read_bytes())
    start(job, plist["ProgramArguments"], plist["EnvironmentVariables"])


try:
    match sys.argv[2:]:
        case ["systemctl", "--user", *rest]:
            systemctl(*rest)
        case ["docker", *rest]:
            docker(*rest)
        case ["launchctl", *rest]:
            launchctl(*rest)
        case ["loginctl", "enable-linger"] | ["loginctl", "--no-ask-password", "enable-linger"]:
            (FOLDER / "lingers").touch()
        case _:
            raise ValueError(sys.argv[2:])
except Exception as error:
    with (FOLDER / "violations").open("a") as violations:
        print(sys.argv[2:], repr(error), file=violations)
    raise
