"""User units for systemd."""

import re

from exporter.service.job import BAD_SETTINGS, Printout, ServiceJob

FOLDER = "~/.config/systemd/user"
_BARE = re.compile(r"[\w@%+=:,./-]+", re.ASCII)


def service(job: ServiceJob) -> Printout:
    program, *arguments = job.command
    # Variables are expanded in the arguments alone.
    words = [_quoted(program), *(_quoted(word.replace("$", "$$")) for word in arguments)]
    lines = [
        *("[Unit]", f"Description={job.description}"),
        *(() if job.every else ("StartLimitIntervalSec=0",)),  # only bad settings make a monitor give up
        *("", "[Service]", f"Type={'oneshot' if job.every else 'exec'}", f"ExecStart={' '.join(words)}"),
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in job.environment.items()),
        *([f"EnvironmentFile={str(job.secrets_file).replace('%', '%%')}"] if job.secrets else ()),
        f"SyslogIdentifier={job.name}",
    ]
    if job.every:
        lines.append("TimeoutStartSec=5min")
    else:
        lines += ("Restart=always", "RestartSec=10", f"RestartPreventExitStatus={BAD_SETTINGS}")
        lines += ("", "[Install]", "WantedBy=default.target")
    return Printout("\n".join(lines), _steps(job, "service"))


def timer(job: ServiceJob) -> Printout:
    lines = (
        *("[Unit]", f"Description=Timer for the {job.description}"),
        *("", "[Timer]", "OnActiveSec=10", f"OnUnitInactiveSec={job.every}", "AccuracySec=1"),
        *("", "[Install]", "WantedBy=timers.target"),
    )
    return Printout("\n".join(lines), _steps(job, "timer"))


def _steps(job: ServiceJob, printed: str) -> list[str]:
    steps = [f"Save this as {FOLDER}/{job.name}.{printed} (mkdir -p {FOLDER})"]
    if job.every:
        other, choice = ("timer", "watchdog-timer") if printed == "service" else ("service", "watchdog")
        steps.append(f"Save what the same command prints with `--for {choice}` beside it, as {job.name}.{other}")
    return [
        *steps,
        "systemctl --user daemon-reload",
        f"systemctl --user enable --now {job.name}.{'timer' if job.every else 'service'}",
        "loginctl enable-linger    # so that it starts at boot and outlives your login",
        f"journalctl --user -u {job.name}    # its log",
    ]


def _quoted(word: str) -> str:
    word = word.replace("%", "%%")
    return word if _BARE.fullmatch(word) else '"' + re.sub(r'["\\]', r"\\\g<0>", word) + '"'
