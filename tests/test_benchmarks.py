import subprocess
import sys

import pytest

from tests.support.tools import ROOT


@pytest.mark.slow
def test_the_benchmark_of_the_hooks_can_drive_the_plugin():
    result = subprocess.run([sys.executable, "-m", "benchmarks.hooks"], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0 and "post_tool_call" in result.stdout, result.stderr
