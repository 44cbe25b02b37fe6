"""Becomes a command inside a new, empty network namespace. gateway_network.py runs this file:

python gateway_launcher.py CHANNEL_FD "PORT PORT" COMMAND...

It listens on the ports in there and hands the sockets back over the channel. The command keeps this process's pid.
"""

import ctypes
import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def _enter_namespace():
    uid, gid = os.geteuid(), os.getegid()
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET | (_CLONE_NEWUSER if uid else 0)):
        raise OSError(ctypes.get_errno(), "cannot make a network namespace")
    if uid:
        for name, text in {"setgroups": "deny", "uid_map": f"{uid} {uid} 1", "gid_map": f"{gid} {gid} 1"}.items():
            Path("/proc/self", name).write_text(text)
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def main(channel_fd, ports, *command):
    _enter_namespace()
    listeners = [socket.create_server(("127.0.0.1", int(port))) for port in ports.split()]
    if listeners:
        with socket.socket(fileno=int(channel_fd)) as channel:
            socket.send_fds(channel, [b"."], [listener.fileno() for listener in listeners])
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
