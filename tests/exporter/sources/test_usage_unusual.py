"""The last 24 hours against the usual day."""

import itertools
import random
from contextlib import closing

import msgspec
import pytest

from bridge.text.render import as_text
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.screen.document import Document
from exporter.screen.topic import View
from exporter.sources.usage import SOURCE
from exporter.sources.usage.screen import TOPIC
from tests.support.alerting import Bench
from tests.support.homes import STORES_NOW as NOW
from tests.support.scraping import Watch
from tests.support.spending import Books

pytestmark = pytest.mark.slow

_USE = """
INSERT INTO session_model_usage (session_id, model, billing_provider, api_call_count, input_tokens, cache_read_tokens,
    output_tokens, estimated_cost_usd, cost_status, first_seen, last_seen) VALUES (?, ?, 'acme', ?, ?, ?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET api_call_count = api_call_count + excluded.api_call_count,
    input_tokens = input_tokens + excluded.input_tokens, output_tokens = output_tokens + excluded.output_tokens,
    cache_read_tokens = cache_read_tokens + excluded.cache_read_tokens, last_seen = excluded.last_seen,
    estimated_cost_usd = estimated_cost_usd + excluded.estimated_cost_usd
"""
_MESSAGE = "INSERT INTO messages (session_id, role, content, timestamp) VALUES (?, ?, 'private_words', ?)"
_NUMBERS = itertools.count()


@pytest.fixture(params=["first look", "watched"])
def home(request, tmp_path):
    """Each case is judged both at the first look at a home that has it, and as it happens."""
    with closing(Home(tmp_path, watched=request.param == "watched")) as home:
        yield home


class Home(Books):
    def __init__(self, folder, watched=False):
        super().__init__(folder)
        self.watched = watched
        self.watch = Watch(self.home, now=NOW - 50 * DAY, sources=[SOURCE], state_dir=folder / "state")

    def talk(self, end, turns=6, *, session=None, span=HOUR / 2, calls=1, prompt=20_000, cached=0, price=0.8, **more):
        """`price` is for a million tokens, and `cached` a share."""
        session, model, output = session or f"s{next(_NUMBERS)}", more.pop("model", "m"), more.pop("output", 100)
        if self.watched:
            self.seen(max(end - span, self.watch.clock.now()))
        times = [end - span * step / turns for step in reversed(range(turns))]
        self.start(session, at=times[0] - 1, **more)
        roles = ["user", *["assistant", "tool"] * (calls - 1), "assistant"]
        rows = [(session, role, at - (len(roles) - 1 - n) / 100) for at in times for n, role in enumerate(roles)]
        self.sql(_MESSAGE, *rows)
        count = turns * calls
        tokens = count * prompt * (1 - cached), count * prompt * cached, count * output
        usd = (tokens[0] + tokens[1] / 10 + 5 * tokens[2]) * price / 1e6
        self.sql(_USE, (session, model, count, *tokens, usd, "estimated" if price else "included", times[0], end))
        if self.watched:
            self.seen(end)

    def run_job(self, job, end, **more):
        self.talk(end, 1, session=f"cron_{job}_20261201_{next(_NUMBERS):06}", platform="cron", span=1, **more)

    def week(self, days=7, **more):
        for back in range(days, 0, -1):
            self.talk(NOW - back * DAY - HOUR, **more)

    def seen(self, now=NOW):
        self.watch.clock.advance(now - self.watch.clock.now())
        return self.watch.scrape()

    def verdict(self, now=NOW):
        issues = [each for each in self.seen(now).installation.issues if each.kind == "usage_unusual"]
        return (issues[0].name, issues[0].reason) if issues else None

    def close(self):
        self.watch.close()


def listing(seen):
    view = View(seen.installation, seen.installation.profile("default"), NOW, None, 60)
    return as_text(Document(tuple(TOPIC.listing([view]))))


@pytest.mark.parametrize("usually_on", ["discord", "telegram"])
def test_two_bots_that_answer_each_other(home, usually_on):
    home.week(platform=usually_on)
    home.talk(NOW, 150, platform="discord", prompt=32_800)
    assert home.verdict() == ("discord", "25 times the usual turns")
    assert "discord (25 times the usual turns, on m; in 24h ~$4.00, usually ~$0.10)" in home.seen().screen


@pytest.mark.parametrize(
    ("usual", "today", "reason"),
    [
        ({}, {"calls": 8, "prompt": 160_000}, {"8 times the usual calls per turn", "8 times the usual prompt size"}),
        ({}, {"calls": 20}, {"20 times the usual calls per turn"}),
        ({}, {"prompt": 400_000}, {"20 times the usual prompt size"}),
        ({"cached": 0.95, "price": 15}, {"cached": 0}, {"lost cache"}),
        ({}, {"model": "dear", "price": 15}, {"a dearer model"}),
        ({"price": 0}, {"price": 15}, {"a dearer model"}),
        ({}, {"output": 60_000}, {"longer answers"}),
        ({"price": 0, "cached": 0.9}, {"turns": 600}, {"100 times the usual turns"}),
    ],
)
def test_the_factor_that_grew_is_named(home, usual, today, reason):
    home.week(**usual)
    home.talk(NOW, **usual | today)
    assert set(home.verdict()[1].split(", ")) == reason


def test_a_burst_in_a_session_that_is_weeks_old(home):
    home.week(20, session="chat")
    home.talk(NOW, 150, session="chat")
    assert home.verdict() == ("telegram", "25 times the usual turns")


def test_delegated_work_belongs_to_the_turn_and_the_job_that_began_it(home):
    for back in range(7, -1, -1):
        home.run_job("a1b2", NOW - back * DAY - HOUR * (1 + back))
    [(run,)] = home.sql("SELECT id FROM sessions ORDER BY started_at DESC LIMIT 1")
    home.talk(NOW, 9, calls=11, platform="subagent", parent=run)
    assert home.verdict() == ("job a1b2", "100 times the usual calls per turn")


def test_many_small_jobs_that_grow_together_are_one_issue(home):
    for back in range(4, -1, -1):
        for job in range(8):
            home.run_job(f"job{job}", NOW - back * (DAY + HOUR) - 60 + job, price=0.8 if back else 12 + job)
    assert home.verdict() == ("job job7", "a dearer model")


def test_a_session_that_slowly_grows_is_quiet(home):
    for back in range(21, -1, -1):
        home.talk(NOW - back * DAY, 20, session="chat", prompt=10_000 * (22 - back))
    assert home.verdict() is None


def test_a_busy_evening_under_a_dollar_is_quiet(home):
    home.week()
    home.talk(NOW, 58)
    assert home.verdict() is None
    assert home.seen().value("hermes_usage_factor", factor="turns", period="recent") == 58


@pytest.mark.parametrize("every", [7, 30])
def test_a_rare_job_is_held_against_its_own_runs(home, every):
    for back in range(every + 2, 0, -1):
        if back == every:
            home.run_job("a1b2", NOW - back * DAY - 2 * HOUR, calls=10, prompt=370_000)
        home.talk(NOW - back * DAY - HOUR)
    home.run_job("a1b2", NOW, calls=10, prompt=370_000)
    assert home.verdict() is None
    home.run_job("a1b2", NOW + HOUR, calls=90, prompt=370_000)
    assert home.verdict(NOW + HOUR)[0] == "job a1b2"


def test_work_that_moves_to_another_platform_is_quiet(home):
    home.talk(NOW - 9 * DAY, 1, platform="discord")
    home.week(turns=200)
    home.talk(NOW, 200, platform="discord")
    assert home.verdict() is None


@pytest.mark.parametrize(("days", "judged"), [(2, False), (3, True)])
def test_it_takes_three_days_to_know_what_is_usual(home, days, judged):
    home.week(days)
    home.talk(NOW, 150)
    assert bool(home.verdict()) == judged
    assert ("What is usual is known after 3 days" in listing(home.seen())) != judged


def test_a_clock_that_is_days_behind_does_not_take_those_days_for_now(tmp_path):
    home = Home(tmp_path)
    home.week(14, turns=60)
    assert home.verdict(NOW - 8 * DAY) is None


def test_an_earlier_incident_hides_no_later_one(home):
    home.talk(NOW - 9 * DAY, 900)
    home.week()
    home.talk(NOW, 150)
    assert home.verdict() == ("telegram", "25 times the usual turns")


def test_a_burst_is_one_alert_and_one_recovery_and_the_next_is_another(tmp_path):
    home, bench, alerts = Home(tmp_path), Bench(), []

    def look(*hours):
        for hour in hours:
            alerts.extend(bench.ticks(20, home.seen(NOW + hour * HOUR).installation))
        return [alert.text.partition("\n")[0] for alert in alerts]

    home.week()
    home.talk(NOW, 200, session="group")
    assert home.seen().issues() == {("usage_unusual", ""), ("usage_runaway", "telegram")}
    assert len(look(0, 0.5)) == 1 and "Usage is unusual: telegram (33 times the usual turns" in alerts[0].text
    home.watch = home.watch.restarted()
    assert len(look(0.6, 1.5)) == 2 and "no longer unusual" in alerts[1].text
    home.talk(NOW + 3 * HOUR, 8)
    home.watch = home.watch.restarted()
    assert len(look(3, 4)) == 2
    home.talk(NOW + 5 * HOUR, 140)
    assert len(look(5)) == 3
    stored = "".join(file.read_text() for file in (tmp_path / "state").rglob("*.json"))
    assert "private_words" not in home.seen(NOW + 5 * HOUR).text + stored + str(alerts)


def test_dear_turns_stand_through_a_pause_and_past_midnight_until_turns_are_cheap_again(tmp_path):
    home = Home(tmp_path)
    home.week()
    home.talk(NOW, calls=8, prompt=160_000, session="chat")
    assert all(home.verdict(NOW + hours * HOUR) for hours in (0, 5, 13))
    home.talk(NOW + 14 * HOUR, 3)
    assert home.verdict(NOW + 14 * HOUR) is None


def test_a_job_that_runs_far_more_often_stands_between_its_runs(tmp_path):
    home = Home(tmp_path)
    for back in range(7, 0, -1):
        home.run_job("a1b2", NOW - back * DAY - HOUR, price=100)
    verdicts = []
    for run in range(8):
        home.run_job("a1b2", NOW + run * 90 * MINUTE, price=100)
        verdicts += [bool(home.verdict(NOW + (run * 90 + later) * MINUTE)) for later in (0, 89)]
    assert verdicts == sorted(verdicts) and not verdicts[0] and verdicts[8]


def test_turns_of_one_second_each_count_once_though_other_looks_read_them_and_compression_copies_them(tmp_path):
    def turns():
        return home.seen().value("hermes_usage_factor", factor="turns", period="recent")

    with closing(Home(tmp_path, watched=True)) as home:
        home.talk(NOW - HOUR, 1, session="chat", calls=10)
        for count in (2, 3, 4):
            home.sql(_MESSAGE, ("chat", "user", NOW - MINUTE))
            assert turns() == count
        home.sql("UPDATE messages SET active = 0")
        home.sql(_MESSAGE, *[("chat", "user", NOW - MINUTE)] * 3)
        assert turns() == 4


@pytest.mark.parametrize("drop", ["DELETE FROM messages", "UPDATE messages SET active = 0"], ids=["retry", "compress"])
def test_turns_that_are_written_again_or_only_overheard_are_not_counted(tmp_path, drop):
    home = Home(tmp_path, watched=True)
    home.talk(NOW - MINUTE, 5, session="chat", calls=3)
    home.sql("INSERT INTO messages (session_id, role, timestamp) SELECT session_id, role, timestamp FROM messages")
    home.sql(f"{drop} WHERE content IS NOT NULL")
    home.sql("INSERT INTO messages (session_id, role, timestamp, observed) VALUES ('chat', 'user', ?, 1)", (NOW,))
    assert home.seen().value("hermes_usage_factor", factor="turns", period="recent") == 5


@pytest.mark.parametrize("lost", ["the release's ledger", "the earlier days"])
def test_the_past_is_estimated_where_it_was_not_kept(tmp_path, lost):
    home = Home(tmp_path)
    home.week()
    home.seen(NOW - HOUR)
    home.close()
    next((tmp_path / "state").rglob("usage-days.*")).unlink()
    if lost == "the release's ledger":
        file = next((tmp_path / "state").rglob("usage.*"))
        stored = msgspec.json.decode(file.read_bytes())
        del stored["data"]["slots"], stored["data"]["settled_at"]
        file.write_bytes(msgspec.json.encode(stored))
    home.watch = home.watch.restarted()
    home.talk(NOW, 150)
    assert home.verdict() == ("telegram", "25 times the usual turns")
    assert home.seen().value("hermes_model_calls_total") == 150


def test_spend_gives_the_same_breakdown_while_nothing_is_unusual(home):
    home.week(cached=0.5, price=8)
    home.run_job("a1b2", NOW - HOUR, model="local", price=0)
    home.talk(NOW, 9, cached=0.5, price=8)
    assert listing(home.seen()).partition("Last 24h\n")[2].splitlines() == [
        "Cost ~$0.83, usually ~$0.55",
        "Turns 10, usually 6",
        "Calls per turn 1.0, usually 1.0",
        "Prompt size 20k, usually 20k",
        "Read from the cache 45%, usually 50%",
        "Answer size 100, usually 100",
        "Price of a million tokens ~$4.12, usually ~$4.58",
        *("", "By platform", "- telegram ~$0.83, usually ~$0.55"),
        *("", "By job", "- a1b2 20.1k tokens"),
        *("", "By model", "- m ~$0.83", "- local 20.1k tokens"),
    ]


def test_days_that_differ_as_an_owners_do_are_quiet(tmp_path):
    home, chance = Home(tmp_path), random.Random(1)
    for back in range(45, -1, -1):
        home.talk(NOW - back * DAY - chance.uniform(0, 8 * HOUR), chance.randint(5, 60), calls=chance.randint(2, 4))
        assert back > 30 or home.verdict(NOW - back * DAY) is None, back


def test_a_cron_session_with_a_queues_id_keeps_its_spend_by_job(tmp_path):
    home = Home(tmp_path, watched=True)
    home.sql("CREATE TABLE session_admissions (admission_id, request_id, principal_id, target_session_id)")
    run, terminal = "local-" + "a" * 64, "local-" + "b" * 64
    rows = ("1", "cron:a1b2:77e0", "cron-owner", run), ("2", "cron:typed:1", "local-owner", terminal)
    home.sql("INSERT INTO session_admissions VALUES (?, ?, ?, ?)", *rows)
    home.talk(NOW - HOUR, 1, session=run, platform="cron", prompt=999_500, price=1)
    home.talk(NOW - MINUTE, 1, parent=run, platform="subagent", prompt=999_500, price=2)
    home.talk(NOW, 1, session=terminal, platform="cli", price=100)
    rows = home.seen().rows("hermes_cron_job_cost_usd_total")
    assert {row.label("job_id"): row.value for row in rows} == {"a1b2": 3}
