"""Our two programs as subprocesses of this checkout, with a clean environment.

done = run_bridge("once", "--home", home, env=telegram.env)     # a CompletedProcess with text output

with start_exporter("--home", home, env={"HERMES_EXPORTER_LISTEN": f"127.0.0.1:{port}"}) as exporter:
    exporter.wait_for_port(port)
    exporter.wait_for(lambda: "gateway" in exporter.output, "a log line")
    assert exporter.stop() == 0

HOME is the test's own empty folder (see conftest.py), so the programs of one test share their state folder.
Unless `env` says otherwise they ask nothing outside this machine. `start_*` also moves both listeners to free ports,
which beats a settings file: pass None for a variable to leave it unset.
"""

import contextlib
import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.tools import ROOT
from tests.support.waiting import wait_for

__all__ = [
    "Process",
    "clean_env",
    "free_port",
    "run_bridge",
    "run_exporter",
    "start_bridge",
    "start_exporter",
    "wait_for",
]


def _own_ports():
    """Below the range from which the kernel gives ports to other sockets, and apart from the other workers'."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    ports = range(20000 + worker, 32000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
    return iter(random.sample(ports, len(ports)))  # shuffled, for two test runs on one machine


_unused_ports = _own_ports()


def free_port():
    """A loopback port that is free now, and that this process has not handed out before."""
    for port in _unused_ports:
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise RuntimeError("no free loopback port is left between 20000 and 32000")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def clean_env(extra=None):
    env = {
        "PATH": os.environ["PATH"],
        "HOME": os.environ["HOME"],
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "PYTHONPATH": ROOT,
        "PYTHONUNBUFFERED": "1",
        "HERMES_EXPORTER_OFFLINE": "true",
        # How full this machine's disk is must not decide a test.
        "HERMES_EXPORTER_DISK_LOW_PERCENT": "0",
        "HERMES_EXPORTER_DISK_LOW_GB": "0",
        **(extra or {}),
    }
    return {name: str(value) for name, value in env.items() if value is not None}


class Process:
    """A background process in a group of its own. Leaving the `with` block kills the group."""

    def __init__(self, command, *, env, cwd=None, pass_fds=()):
        handle, name = tempfile.mkstemp(prefix="output-")
        self._log = Path(name)
        self._final_output = None
        with os.fdopen(handle, "ab") as log:
            self._popen = subprocess.Popen(
                [str(word) for word in command],
                env=env,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                pass_fds=pass_fds,
            )
        self.pid = self._popen.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    @property
    def output(self):
        """Standard output and standard error so far."""
        return self._log.read_text(errors="replace") if self._final_output is None else self._final_output

    @property
    def running(self):
        return self._popen.poll() is None

    def wait_for(self, probe, what="the condition", *, timeout=60.0):
        """Like `wait_for`, but fails at once, with the output, if the process ends first."""

        def probe_while_running():
            was_running, value = self.running, probe()
            assert value or was_running, f"exit {self._popen.returncode} before {what}\n{self.output[-4000:]}"
            return value

        return wait_for(probe_while_running, what, timeout=timeout, show=lambda: self.output[-4000:])

    def wait_for_port(self, port):
        self.wait_for(lambda: is_listening(port), f"port {port}")

    def wait(self, timeout=60):
        return self._popen.wait(timeout)

    def send_signal(self, number):
        self._popen.send_signal(number)

    def stop(self, number=signal.SIGTERM, timeout=60):
        """Send a signal and return the exit status."""
        self.send_signal(number)
        return self.wait(timeout)

    def kill(self):
        return self.stop(signal.SIGKILL)

    def close(self):
        if self.running:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self.wait()
        self._final_output = self.output
        self._log.unlink(missing_ok=True)


def run_module(package, *args, env=None, prefix=(), timeout=120):
    return subprocess.run(
        [*prefix, sys.executable, "-m", package, *map(str, args)],
        env=clean_env(env),
        cwd=os.environ["HOME"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
    )


def _start(package, *args, env=None, prefix=()):
    ports = {name: f"127.0.0.1:{free_port()}" for name in ("HERMES_EXPORTER_LISTEN", "HERMES_BRIDGE_LISTEN")}
    command = [*prefix, sys.executable, "-m", package, *args]
    return Process(command, env=clean_env(ports | (env or {})), cwd=os.environ["HOME"])


def run_exporter(*args, **options):
    return run_module("exporter", *args, **options)


def run_bridge(*args, **options):
    return run_module("bridge", *args, **options)


def start_exporter(*args, **options):
    return _start("exporter", *args, **options)


def start_bridge(*args, **options):
    return _start("bridge", *args, **options)
