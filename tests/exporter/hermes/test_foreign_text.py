"""What a stranger, a model, a tool or a provider wrote never counts as the engine's."""

import re
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from exporter.hermes.logpattern import Phrase
from exporter.hermes.logtail import LogRecord, LogTail, Watch
from exporter.sources import all_sources
from tests.support.patterns import PATTERNS

NOW = datetime(2026, 12, 25, 12, tzinfo=UTC).timestamp()
WATCHES = [watch for source in all_sources() for watch in source.watches]
WORDS = sorted(
    {"x".join(each.literals[at:]) for own in PATTERNS.values() for each in own for at in range(len(each.literals))}
    | {"Gemini HTTP 429 retry in 9h", " chat=2 msg='a' reply_to_id=None reply_to_text='", "x: [Errno 28] No space left"}
)
_LOOP, _ADAPTER = "agent.conversation_loop", "hermes_plugins.{}_platform.adapter"
_CALL = "error_type=BadRequestError thread=t provider=custom base_url=http://h model=m"
NAMES = [
    ("WARNING", "gateway.run", "Unauthorized user: 777 ({}) on telegram"),
    (
        "WARNING",
        "gateway.run",
        "Dropping message from unauthorized user in active session: user=7 ({}), platform=telegram, session=k",
    ),
    ("WARNING", _ADAPTER.format("slack"), "[Slack] Unauthorized approval click by {} (U1) - ignoring"),
    (
        "WARNING",
        _ADAPTER.format("discord"),
        "[Discord] Unauthorized slash attempt: user={} id=7 channel=1 guild=2 cmd='/x' reason='no'",
    ),
    ("INFO", "gateway.run", "inbound message: platform=sms user={} chat=1 msg='hi' reply_to_id=None reply_to_text=''"),
    ("INFO", "gateway.run", "inbound message: platform=sms user=u chat=1 msg={!r} reply_to_id=None reply_to_text=''"),
    ("INFO", "gateway.run", "inbound message: platform=sms user=u chat=1 msg='hi' reply_to_id=2 reply_to_text={!r}"),
    ("WARNING", "gateway.delivery", "Dropped silence-narration outbound to telegram (chat=1): {!r}"),
    ("WARNING", "gateway.run", "Unrecognized slash command /{} from telegram — replying with unknown-command notice"),
]
TEXTS = [
    ("INFO", _ADAPTER.format("email"), "[Email] New message from a@example.com: {}"),
    ("INFO", _ADAPTER.format("sms"), "[sms] inbound from 1 -> 2: {}"),
    ("INFO", "gateway.platforms.webhook", "[webhook] Response for 1: {}"),
    ("INFO", "cron.scheduler", "Prompt: {}"),
    ("WARNING", "tools.approval", "Hardline block: fork bomb (command: {})"),
    ("WARNING", "agent.tool_executor", 'Tool terminal returned error (0.10s): {{"output": "a {}", "exit_code": 1}}'),
    ("WARNING", _LOOP, "Model declined to respond (finish_reason=content_filter). model=m provider=p refusal={}"),
    ("WARNING", _LOOP, f"API call failed (attempt 1/3) {_CALL} summary=HTTP 500: {{}}"),
    ("ERROR", _LOOP, "Non-retryable client error: Error code: 401 - {}"),
    ("ERROR", _LOOP, "API call failed after 3 retries. HTTP 500: {} | provider=custom model=m msgs=2 tokens=~9"),
]
"""These can hold line ends too."""


def understood(level, logger, line, words):
    record = LogRecord(NOW, level, logger, line.format(words))
    whole = f" {level} {logger}: {record.text}"
    return [watch.parse(record) if any(needle in whole for needle in watch.needles) else None for watch in WATCHES]


@pytest.mark.parametrize("field", NAMES + TEXTS, ids=lambda field: re.sub(r"\W+", "-", field[2][:30]))
def test_no_patterns_words_change_what_any_source_makes_of_a_record(field):
    harmless = understood(*field, "Ada")
    assert [words for words in WORDS if understood(*field, words) != harmless] == []


def mixed(*glue):
    parts = st.sampled_from(WORDS) | st.sampled_from([" ", ": ", "] ", "' ", ") ", *glue]) | st.text("ab1 ()[]':=")
    return st.lists(parts, min_size=1, max_size=5).map("".join)


@given(field=st.sampled_from(NAMES), words=mixed())
def test_nor_do_they_in_any_mixture(field, words):
    assert understood(*field, words) == understood(*field, "Ada")


@given(field=st.sampled_from(TEXTS), words=mixed("\n"), raised=st.sampled_from(["sqlite3.DatabaseError", "Private"]))
def test_nor_as_a_traceback(field, words, raised):
    traceback = f'\nTraceback (most recent call last):\n  File "x.py", line 1, in f\n{raised}: {words}'
    assert understood(*field, traceback) == understood(*field, "Ada")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(field=st.sampled_from(TEXTS), words=st.sampled_from(WORDS), off=st.integers(-(10**6), 10**6).filter(bool))
def test_nor_as_a_record_of_their_own(tmp_path, field, words, off):
    def header(time, level, logger):
        return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S},000 {level} {logger}: "

    forged = f"\n{header(NOW + off, 'ERROR', 'hermes_state')}{words}"
    real = f"{header(NOW, *field[:2])}{field[2].format(forged)}\n{header(NOW, 'ERROR', 'next')}real\n"
    (tmp_path / "errors.log").write_text(real)
    watch = Watch((" ERROR ",), lambda record: record.logger)
    tail = LogTail(tmp_path, UTC, [watch])
    tail.catch_up(NOW + 10**5)
    assert set(tail.events(watch).recent) - {field[1]} == {"next"}


def test_the_engines_own_words_still_count():
    said = [
        LogRecord(NOW, "ERROR", "hermes_state", "state.db schema is malformed (file is not a database)"),
        LogRecord(NOW, "WARNING", "run_agent", "Session DB creation failed (will retry): file is not a database"),
        LogRecord(
            NOW,
            "ERROR",
            "gateway.run",
            'It broke\nTraceback (most recent call last):\n  File "x"\nsqlite3.DatabaseError: file is not a database',
        ),
    ]
    assert [Phrase("file is not a database").match(record.own_words) for record in said] == [{}] * 3
