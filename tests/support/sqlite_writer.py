"""A writer in a process of its own, since SQLite's locks mean nothing within one. It never waits for a lock.

with writer(path) as hermes:
    hermes.run("BEGIN EXCLUSIVE", "INSERT INTO t VALUES (1)")
    hermes.kill()
"""

import contextlib
import subprocess
import sys

_PROGRAM = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1], timeout=0, isolation_level=None)
for statement in sys.stdin:
    try:
        database.execute(statement).fetchall()
        print("ok", flush=True)
    except sqlite3.Error as error:
        print(error, flush=True)
database.close()
"""


class _Writer:
    def __init__(self, process):
        self._process = process

    def run(self, *statements):
        for statement in statements:
            print(statement, file=self._process.stdin, flush=True)
            assert (answer := self._process.stdout.readline()) == "ok\n", f"{statement}: {answer}"

    def kill(self):
        self._process.kill()
        self._process.wait()


@contextlib.contextmanager
def writer(path):
    command = [sys.executable, "-IS", "-c", _PROGRAM, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield _Writer(process)
