"""A real gateway that chats while it is scraped twenty times a second. Reply times are in benchmarks/replies.py."""

import re

import pytest

from tests.support.load import JOURNAL_MODES, scraped_hard
from tests.support.scraping import Seen

HEADER_BYTE = {"wal": 2, "rollback": 1}


@pytest.mark.parametrize("mode", JOURNAL_MODES)
def test_hard_scraping_causes_no_lock_error_and_no_false_alarm(make_gateway, mode):
    gateway = make_gateway(env=JOURNAL_MODES[mode])
    gateway.start()
    gateway.ask("hello")
    with scraped_hard(gateway.home) as answers:
        for number in range(8):
            gateway.ask(f"RUN echo {number}")
    gateway.stop()

    assert (gateway.home / "state.db").read_bytes()[18] == HEADER_BYTE[mode]
    logs = "".join(path.read_text(errors="replace") for path in (gateway.home / "logs").glob("*.log"))
    assert logs and not re.findall(r"(?i).*database (?:table )?is (?:locked|busy).*", logs)
    raised = {kind for text in answers for kind in re.findall(r'^hermes_issue\{kind="(\w+)"', text, re.MULTILINE)}
    assert raised <= {"disk_low"}
    dark = {row for text in answers for row in re.findall(r'^hermes_source_state.*"unknown"\} 1', text, re.MULTILINE)}
    assert dark == set()
    assert Seen(answers[-1].encode(), 0).value("hermes_tool_calls_total", tool="terminal") >= 7
