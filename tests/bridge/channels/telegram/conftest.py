import pytest

from tests.support.telegram_bridge import TelegramBridge


@pytest.fixture
def bridge(telegram, tmp_path):
    with TelegramBridge(telegram, tmp_path / "state") as opened:
        yield opened


@pytest.fixture
def group(telegram, bridge):
    """A forum, whose topic 7 the bridge now posts in."""
    chat = telegram.add_chat(-1009876543210, "supergroup", topics={7, 8})
    bridge.restart(telegram={"chat_id": str(chat.id), "thread_id": 7})
    return chat
