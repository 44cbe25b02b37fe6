import logging

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exporter.base.clean import clean, clean_id, clean_prose
from exporter.base.logs import keep_secret, start_logging

BOT_TOKEN = "123456789:" + "Ab3" * 12


@pytest.mark.parametrize(
    "text",
    [
        "<b>Q&A</b> @ops /new run.py",
        "claude-sonnet-4-20250514",
        "meta-llama/Llama-3.3-70B-Instruct-Turbo",
        "task-force-weekly-report-summary",
        "sk-learn-model-retraining-nightly",
        "Отчёт 日報 👨‍👩‍👧",
        "گزارش\u200cهای روزانه",
        "rotate token: weekly",
    ],
)
def test_ordinary_names_pass_as_typed(text):
    assert clean(text) == text


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        (f"ping {BOT_TOKEN}", "ping ***"),
        (f"ping {BOT_TOKEN[:20]}\u200b{BOT_TOKEN[20:]}", "ping ***"),
        (f"ping {BOT_TOKEN[:20]}\u200c{BOT_TOKEN[20:]}", "ping ***"),
        ("\u200c\u200d \u3164\ufe0f\u2800\u200b", ""),
        ("use sk-ant-api03-" + "x1" * 12, "use ***"),
        ("api_key=hunter2 now", "api_key=*** now"),
        ("https://me:pw@host/x", "https://***@host/x"),
        ("post to -1001234567890", "post to -***"),
        ("post to telegram:1001", "post to telegram:***"),
        ("sync /home/ana/notes.md now", "sync ~/… now"),
        (r"sync C:\Users\Ana\notes", "sync ~/…"),
        ("a\u202eb\x00c\n d\ud800", "abc d"),
        ("x" * 200, "x" * 79 + "…"),
    ],
)
def test_what_must_not_be_shown_is_masked(text, cleaned):
    assert clean(text) == cleaned


def test_prose_keeps_its_figures_and_not_its_chats():
    text = "Only 52428800 bytes free; told chat 7654321098, -1001234567890 and chat_id=42"
    assert clean_prose(text, 99) == "Only 52428800 bytes free; told chat ***, -*** and chat_id=***"


def test_ids_keep_their_digits_and_stay_distinct():
    assert clean_id("012345670123") == "012345670123"
    assert clean_id("b" * 100 + "1") != clean_id("b" * 100 + "2")
    assert BOT_TOKEN not in clean_id(BOT_TOKEN)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text(st.characters(), max_size=200))
def test_any_text_becomes_one_short_valid_line(text):
    for cleaned in (clean(text), clean_id(text)):
        assert len(cleaned) <= 80 and len(cleaned.encode().decode().splitlines()) <= 1
        assert not set(cleaned) & set("\x00\x1b\u202a\u202e\u2066\u200f")


def test_the_log_holds_no_secret_no_exception_text_and_nothing_from_libraries(capsys):
    root = logging.getLogger()
    handlers = root.handlers[:]
    try:
        start_logging("debug")
        keep_secret("open-sesame")
        logging.getLogger("bridge.x").debug("called /bot%s/getMe with open-sesame for -7654321098", BOT_TOKEN)
        logging.getLogger("httpx").error("PRIVATE-TEXT")
        try:
            int("-".join(["PRIVATE", "TEXT"]))
        except ValueError:
            logging.getLogger("exporter.x").exception("crashed")
        log = capsys.readouterr().err
    finally:
        start_logging("warning")
        root.handlers[:] = handlers
    assert "called /bot***/getMe with *** for -***" in log and "ValueError" in log
    assert "PRIVATE-TEXT" not in log
