import pytest

from exporter.base.clock import SetClock
from tests.support.discord import FakeDiscord


@pytest.fixture
def clock():
    return SetClock(1798200000)


@pytest.fixture
def discord(clock):
    with FakeDiscord(clock.monotonic) as server:
        yield server
    assert server.violations == []
