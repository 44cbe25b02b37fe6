import pytest

from tests.support.programs import run_module


@pytest.mark.slow
def test_the_benchmark_of_the_hooks_can_drive_the_plugin():
    result = run_module("benchmarks.hooks")
    assert result.returncode == 0 and "post_tool_call" in result.stdout, result.stderr
