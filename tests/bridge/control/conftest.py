import sys

import pytest

from tests.support.phone import Phone


@pytest.fixture
def runs(tmp_path):
    """The file to which the action `restart` adds a line each time that it runs."""
    (tmp_path / "runs").touch()
    return tmp_path / "runs"


@pytest.fixture
def actions(runs):
    command = [sys.executable, "-IS", "-c", f"print('PRIVATE'); print('ran', file=open({str(runs)!r}, 'a'))"]
    return {"restart": {"label": "Restart the gateway", "command": command, "for": ["gateway_down"]}}


@pytest.fixture
def phone(telegram, tmp_path, actions, caplog):
    with Phone(telegram, tmp_path, actions=actions) as running:
        yield running
    assert not [record for record in caplog.get_records("call") if record.exc_info]


@pytest.fixture
def group(telegram):
    return telegram.add_chat(-1009876543210, "supergroup", topics={7, 8})
