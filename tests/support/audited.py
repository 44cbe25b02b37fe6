"""Runs a program and records all that it opens, changes, starts and connects to.

python audited.py REPORT.json PACKAGE [ARGUMENTS]
"""

import atexit
import json
import os
import runpy
import sys
from urllib.parse import unquote, urlsplit

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_CHANGES = {"os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.chmod", "os.chown", "os.utime", "os.truncate"}
_STARTS = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork"}


def _record(seen, event, arguments):
    if event in _STARTS:
        seen["runs"].append(str(arguments[0]))
    elif event in ("socket.connect", "socket.getaddrinfo"):
        seen["sends"].append(list(arguments[1][:2] if event == "socket.connect" else arguments[:2]))
    elif event == "sqlite3.connect" and arguments[0] != ":memory:":
        uri = urlsplit(str(arguments[0]))
        seen["reads" if "mode=ro" in uri.query else "writes"].append(unquote(uri.path))
    elif event in ("open", "os.listdir", "os.scandir", *_CHANGES) and not isinstance(arguments[0], int | None):
        writes = event in _CHANGES or (event == "open" and arguments[2] & _WRITING)
        seen["writes" if writes else "reads"].append(os.fsdecode(arguments[0]))


if __name__ == "__main__":
    report, package = sys.argv.pop(1), sys.argv.pop(1)
    sys.path.pop(0)  # this folder has a telegram.py
    found = {"reads": [], "writes": [], "runs": [], "sends": []}
    output = open(report, "w")  # noqa: PTH123, SIM115 - before the hook, and open until exit
    atexit.register(lambda: print(json.dumps(found, default=os.fsdecode), file=output, flush=True))
    sys.addaudithook(lambda event, arguments: _record(found, event, arguments))
    runpy.run_module(package, run_name="__main__")
