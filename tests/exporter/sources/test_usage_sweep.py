"""A usage table that is too large to read whole after every write."""

import pytest

from exporter.sources import usage
from tests.support.scraping import Watch
from tests.support.spending import Books

pytestmark = pytest.mark.slow

NOW = 1797854400.0
OLD = [f"old-{number}" for number in range(10_000)]


def test_live_sessions_count_at_once_any_other_row_within_a_minute_and_nothing_twice(tmp_path):
    def tokens(after=0):
        watch.clock.advance(after)
        return watch.scrape().value("hermes_tokens_total")

    books = Books(tmp_path)
    books.spend(*OLD, at=NOW - 7200)
    watch = Watch(books.home, now=NOW, sources=[usage.SOURCE])
    assert tokens() == 0

    books.message(OLD[4000], at=NOW)
    books.spend(OLD[4000], "new", at=NOW, tokens=1)
    assert tokens() == 2

    books.spend(OLD[9000], at=NOW, tokens=10)
    counts = [tokens(after=5) for _ in range(12)]
    assert (counts[0], counts[-1]) == (2, 12)
    books.spend(OLD[9000], at=NOW + 60, tokens=100)
    assert tokens() == 112

    books.sql("UPDATE session_model_usage SET rowid = rowid + 20000 WHERE rowid BETWEEN 6000 AND 6010")
    assert tokens() == 112
    books.delete(*OLD[7000:7100])
    assert watch.scrape().value("hermes_usage_calls", period="stored") == 10_000 + 4 - 100
    assert tokens(after=60) == 112
