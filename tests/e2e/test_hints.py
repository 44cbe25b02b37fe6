"""A hint may name only the chat commands that the engine has."""

import re

from bridge.control.commands import MENU
from exporter.model.issues import KINDS
from tests.support.gateway_engine import FORK, both_engines

CHAT_COMMANDS = """
from hermes_cli.commands import COMMAND_REGISTRY
print(*(each.name for each in COMMAND_REGISTRY if not each.cli_only or each.gateway_config_gate))
"""
RAISED_ONLY_ON_THE_FORK = {"dispatch_halted"}
RAISED_ON_NEITHER = {"chat_paused"}


@both_engines
def test_every_chat_command_in_a_hint_exists(engine, tmp_path):
    known = {*engine.run_python(CHAT_COMMANDS, tmp_path).split(), *MENU}
    named = {
        (kind, command)
        for kind, wording in KINDS.items()
        for hint in (wording.hint, *(case.hint for case in wording.by_reason.values()))
        for command in re.findall(r"(?<![\w.}/~])/([a-z][a-z-]*)(?![\w/])", hint)
        if kind not in RAISED_ON_NEITHER and (engine is FORK or kind not in RAISED_ONLY_ON_THE_FORK)
    }
    assert ("agent_waiting", "approve") in named
    assert [(kind, command) for kind, command in named if command not in known] == []
