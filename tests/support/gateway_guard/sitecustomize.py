"""Loaded by the engine's Python at start-up: refuses every address but the stand-ins' loopback ports."""

import errno
import os
import socket
import sys

_HOSTS = {None, "", "localhost", "127.0.0.1", "::1", b"localhost", b"127.0.0.1"}
_PORTS = {int(port) for port in os.environ.get("TEST_ALLOWED_PORTS", "").split()}


def _guard(event, args):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        address = args[1]
        if isinstance(address, tuple) and not (address[0] in _HOSTS and address[1] in _PORTS):
            raise OSError(errno.ENETUNREACH, "the tests keep the engine off the network")
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr") and args[0] not in _HOSTS:
        raise socket.gaierror(socket.EAI_NONAME, "the tests keep the engine off the network")


sys.addaudithook(_guard)

if os.environ.get("TEST_REFUSE_WAL"):
    import refuse_wal  # noqa: F401
