"""`hermes-bridge why` explains each issue, and shows the owner the records behind it."""

import time

from bridge.demo.scenes import set_stage
from exporter.sources.providers.demo import failed_call
from tests.support.programs import run_bridge

SECRET = "sk-or-v1-0123456789abcdefABCDEF"


def test_the_records_of_an_issue_follow_it_with_their_secrets_masked(tmp_path):
    stage = set_stage(tmp_path, time.time())
    stage.write("config.yaml", {"model": {"provider": "openrouter", "default": "large-1"}})
    failed_call(stage, 3, "nous", "HTTP 500: of another provider")
    failed_call(stage, 2, "openrouter", f"HTTP 401: bad key {SECRET} in chat 770011001 \x1b[31m", "large-1")
    env = {"HERMES_EXPORTER_OFFLINE": "true", "HERMES_EXPORTER_LOG_TIMEZONE": "UTC"}
    done = run_bridge("why", "--home", stage.home, env=env)
    [told] = (each for each in done.stdout.split("\n\n") if "Model calls are failing" in each)
    assert "\nOpenRouter refuses the key (HTTP 401, large-1)." in told
    assert f"{stage.home}/logs/errors.log, " in told and "summary=HTTP 401: bad key *** in chat ***" in told
    assert "another provider\n" not in told + "\n" and "\x1b" not in told and done.returncode == 0
