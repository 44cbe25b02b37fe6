import pytest

from tests.support.machine import Machine
from tests.support.ntfy import Ntfy


@pytest.fixture
def machine(user_home, tmp_path, telegram):
    with Machine(user_home, tmp_path, telegram) as made:
        yield made


@pytest.fixture
def ntfy(tmp_path):
    with Ntfy(tmp_path) as server:
        yield server
