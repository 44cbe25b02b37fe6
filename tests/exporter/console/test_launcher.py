import os
import shutil
import subprocess
import sys

import pytest

from exporter import __version__
from exporter.console import launcher


@pytest.mark.slow
@pytest.mark.parametrize("program", ["exporter", "bridge"])
def test_a_strangers_module_of_our_name_is_never_loaded(tmp_path, program):
    for name in ("exporter.py", "bridge.py"):
        (tmp_path / name).write_text("raise SystemExit('the stranger ran')")
    shutil.copy(launcher.__file__, tmp_path / "installed.py")
    command = [sys.executable, "-c", f"import installed; installed.{program}()", "--version"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True)
    assert (done.stderr, done.stdout.decode().split()[-1]) == (b"", __version__)
