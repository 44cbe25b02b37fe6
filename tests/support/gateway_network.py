"""Keeps the engine, which calls public hosts at start-up, away from all but the stand-ins' loopback ports.

with Isolation([model.port]) as isolation:
    subprocess.run(isolation.command(command), env=env | isolation.env, pass_fds=isolation.fds)

The process gets a network namespace of its own, with those ports relayed into it. Its pid stays visible.
Where no namespace can be made (macOS, most containers), what holds is a guard inside the engine's Python.
The guard is always on, so every run shows that the engine works under it.
"""

import contextlib
import functools
import select
import socket
import subprocess
import sys
import threading
from pathlib import Path

_LAUNCHER = [sys.executable, "-IS", str(Path(__file__).with_name("gateway_launcher.py"))]
_GUARD = Path(__file__).with_name("gateway_guard")


@functools.cache
def can_make_namespace():
    return subprocess.run([*_LAUNCHER, "0", "", "true"], capture_output=True).returncode == 0


class Isolation:
    """Serves one process. It may listen on `own_ports` and call itself there."""

    def __init__(self, ports, *, own_ports=(), namespace=True):
        self._ports = " ".join(map(str, ports))
        self._namespace = namespace and can_make_namespace()
        self._ours, self._theirs = socket.socketpair()
        self.fds = [self._theirs.fileno()]
        allowed = " ".join(map(str, [*ports, *own_ports]))
        # git is the one program that the engine runs against the network, to look for updates.
        self.env = {"PYTHONPATH": str(_GUARD), "TEST_ALLOWED_PORTS": allowed, "GIT_ALLOW_PROTOCOL": "file"}
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def command(self, command):
        launcher = [*_LAUNCHER, self._theirs.fileno(), self._ports] if self._namespace else []
        return [str(word) for word in [*launcher, *command]]

    def close(self):
        with self._theirs, contextlib.suppress(OSError):
            self._theirs.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with self._ours, contextlib.ExitStack() as stack:
            _, fds, _, _ = socket.recv_fds(self._ours, 1, 64)
            listeners = [stack.enter_context(socket.socket(fileno=fd)) for fd in fds]
            while self._ours not in (ready := select.select([self._ours, *listeners], [], [])[0]):
                for listener in ready:
                    threading.Thread(target=_relay, args=(listener.accept()[0],), daemon=True).start()


def _relay(inside):
    with inside, contextlib.suppress(OSError), socket.create_connection(inside.getsockname()) as outside:
        other_end = {inside: outside, outside: inside}
        while True:
            for source in select.select(list(other_end), [], [])[0]:
                if not (data := source.recv(65536)):
                    return
                other_end[source].sendall(data)
