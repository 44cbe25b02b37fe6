"""No program that we start sees our secrets, unless the owner names them."""

import ast
import json

import pytest

from bridge.settings import settings_from
from exporter.base.errors import SetupError
from tests.support.homes import copy_home
from tests.support.programs import Process, clean_env, start_bridge
from tests.support.telegram import OWN_TOKEN
from tests.support.tools import ROOT


@pytest.mark.slow
def test_the_owners_commands_inherit_the_short_list_and_what_is_named(telegram, tmp_path):
    home, names = copy_home("gateway-0.19.0", tmp_path), ("check", "drift", "notify", "action")
    check, drift, notify, action = (
        {"command": ["sh", "-c", 'env > "$0.new"; mv "$0.new" "$0"', str(tmp_path / name)], "pass_env": [name]}
        for name in names
    )
    exporter, bridge = {"checks": {"a": check}, "drift": drift}, {"notify": notify, "actions": {"a": action}}
    (tmp_path / "settings").write_text(json.dumps({"exporter": exporter, "bridge": bridge}))
    env = telegram.own_env | {"SOME_KEY": "PRIVATE", "XDG_SEAT": "seat0"} | dict.fromkeys(names, "passed")
    with start_bridge("run", "--home", home, "--config", tmp_path / "settings", env=env) as running:
        telegram.updates.say("/do a")
        [question] = running.wait_for(lambda: [each for each in telegram.chat.messages if "Confirm" in each.buttons])
        telegram.updates.tap(question, "Confirm")
        running.wait_for((tmp_path / "action").exists)
        with Process(["sleep", "600"], env=clean_env()) as gateway:  # a change of state, for `notify`
            state = json.loads((home / "gateway_state.json").read_text()) | {"pid": gateway.pid, "start_time": None}
            for file in ("gateway_state.json", "gateway.pid"):
                (home / file).write_text(json.dumps(state))
            running.wait_for(lambda: all((tmp_path / name).exists() for name in names))
    for name in names:
        seen = (tmp_path / name).read_text()
        assert "XDG_SEAT=seat0" in seen and OWN_TOKEN not in seen and "PRIVATE" not in seen, name
        assert [row for row in seen.splitlines() if row.endswith("=passed")] == [f"{name}=passed"]


def test_no_start_of_a_program_leaves_its_environment_to_chance():
    starts = [
        (f"{path.relative_to(ROOT)}", node)
        for package in ("bridge", "exporter")
        for path in (ROOT / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("subprocess.run", "Popen", "process_exec"))
    ]
    assert starts and [file for file, call in starts if "env" not in {each.arg for each in call.keywords}] == []
    files = {file for file, _ in starts if "short_environment(" not in (ROOT / file).read_text()}
    # The first starts our own commands, which need the tokens. The others pass on what they are given.
    assert files == {"exporter/service/job.py", "bridge/host/children.py", "bridge/host/time_limit.py"}


@pytest.mark.parametrize("typed", ["$KEY", "KEY=value"])
def test_what_is_no_variables_name_is_refused(typed):
    with pytest.raises(SetupError, match="name of an environment variable"):
        settings_from({"bridge": {"notify": {"pass_env": [typed]}}})
