import shutil

import pytest

from tests.support.scraping import Watch
from tests.support.spending import Books

NOW = 1797854400.0


@pytest.fixture
def home(tmp_path):
    """Two profiles that have each spent $3 today."""
    books = Books(tmp_path)
    books.spend("chat", at=NOW - 60, usd=3)
    (books.home / "profiles/work").mkdir(parents=True)
    shutil.copy(books.path, books.home / "profiles/work")
    return books.home


def test_a_budget_is_each_profiles_own_by_default(home):
    assert Watch(home, now=NOW, budget={"daily_usd": 5}).scrape().issues("usage") == set()


def test_a_total_budget_fires_once_for_the_sum_and_outlasts_a_profile_that_goes_dark(home):
    watch = Watch(home, now=NOW, budget={"daily_usd": 5, "scope": "Total"})
    seen = watch.scrape()
    assert seen.issue("budget_exceeded").profile == "default"
    assert "Today ~$6.00 of $5 · month ~$6.00" in seen.screen and "~$6.00 of $5 in all" in seen.screen
    (home / "profiles/work/state.db").write_text("damaged")
    assert watch.scrape().issues("usage") == {("budget_exceeded", "daily")}


def test_a_total_budget_is_judged_where_the_root_has_no_database(home):
    (home / "state.db").unlink()
    seen = Watch(home, now=NOW, budget={"daily_usd": 3.5, "scope": "total"}).scrape()
    assert (seen.issues("usage"), seen.source("usage").state) == ({("budget_near", "daily")}, "unsupported")
