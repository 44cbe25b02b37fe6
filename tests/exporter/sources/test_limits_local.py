"""Local limit sources."""

import pytest

from tests.support.homes import STORES_NOW as NOW
from tests.support.homes import fingerprint
from tests.support.loopback import Canned, Response
from tests.support.outside_services import FakeProviders, iso, log_in
from tests.support.scraping import Watch
from tests.support.spoiling import SAVED_AS, spoiled

DAY, EVERY = 86400, 900
USED = "hermes_limit_used_ratio"
ANSWER = {
    "contract": 1,
    "provider": "Kimi",
    "state": "ok",
    "plan": "Légère",
    "fetched_at": iso(NOW - 60),
    "windows": [
        {"label": "Week", "used_percent": 22.5, "resets_at": iso(NOW + 4 * DAY), "scope": None, "severity": "normal"},
        {"label": "K2 day", "used_percent": 70, "resets_at": None, "scope": "K2", "severity": "warning"},
        {"label": "Day", "used_percent": None, "resets_at": iso(NOW + 4860), "scope": None, "severity": None},
    ],
}


@pytest.fixture
def source():
    with Canned(Response(200, ANSWER)) as server:
        yield server


@pytest.fixture
def home(tmp_path):
    return log_in(tmp_path / "hermes")


@pytest.fixture
def watch(source, home):
    return Watch(home, now=NOW, limits={"sources": [source.url]})


def next_answer(watch, source, response):
    source.response = response if isinstance(response, Response) else Response(200, response)
    watch.clock.advance(EVERY)
    return watch.scrape()


def reason(seen):
    return seen.rows("hermes_limit_provider_info")[0].label("reason")


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_an_answer_shows_in_its_own_order_however_it_was_saved(source, watch, saved_as):
    source.response = Response(200, SAVED_AS[saved_as](ANSWER))
    seen = watch.scrape()
    assert "Kimi 22% (4d) · no data (1h21m)\n⚠️ Kimi K2 70%\n" in seen.screen
    plan = "L\ufffdg\ufffdre" if saved_as == "code-page" else "Légère"
    assert f"Kimi ({plan}) · figures for Week, K2 day, Day" in seen.screen
    assert seen.value(USED, provider="kimi", window="Week") == 0.225
    assert seen.value(USED, window="Day") is None


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"contract": 2}, "contract in the answer is not 1"),
        ({"contract": True}, "contract in the answer is not a number"),
        ({"provider": " "}, "the answer has no provider"),
        ({"state": "fine"}, "state in the answer is not ok, login_expired or unavailable"),
        ({"state": "Unavailable", "reason": "upstream is down"}, "upstream is down"),
        ({"windows": [{"used_percent": 101}]}, "used_percent in the answer is not from 0 to 100"),
        ({"windows": [{"resets_at": "01/02/2027"}]}, "resets_at in the answer is not an ISO time or an epoch"),
        ({"windows": [{"used_percent": 1}] * 7}, "the answer is over the limit of 6 windows"),
        ({"windows": []}, "no quota reported"),
        ({"fetched_at": iso(NOW - 2 * EVERY - 1)}, "figures too old"),
        ({"padding": "x" * 65536}, "the answer is over the 64 KB limit"),
    ],
)
def test_an_answer_outside_the_contract_is_no_data_with_the_cause(source, watch, change, why):
    source.response = Response(200, ANSWER | change)
    seen = watch.scrape()
    assert (reason(seen), seen.value(USED)) == (why, None)


def test_a_source_is_asked_every_quarter_of_an_hour(source, watch):
    for seconds, asked in ((0, 1), (EVERY - 1, 1), (1, 2)):
        watch.clock.advance(seconds)
        watch.scrape()
        assert len(source.requests) == asked


def test_a_built_in_name_takes_over_that_line_and_the_provider_is_left_alone(source, home):
    source.response = Response(200, ANSWER | {"provider": "claude", "fetched_at": None})
    with FakeProviders() as providers:
        watch = providers.watch(home, now=NOW, limits={"sources": [source.url]})
        watch.scrape()
        providers.requests.clear()
        seen = next_answer(watch, source, source.response)
    assert {row.label("window") for row in seen.rows(USED, provider="anthropic")} == {"Week", "K2 day"}
    assert providers.tokens("/api/oauth/usage") == [] != providers.tokens("/key")


def test_two_sources_of_one_name_keep_their_own_lines(source, home):
    seen = Watch(home, now=NOW, limits={"sources": [source.url, source.url + "/other"]}).scrape()
    assert {row.label("provider") for row in seen.rows(USED)} == {"kimi", "kimi-2"}


@pytest.mark.parametrize("failing", [Response(500), {"contract": 1, "provider": "Kimi", "state": "unavailable"}])
def test_a_login_runs_out_even_while_the_source_is_failing(source, watch, failing):
    source.response = Response(200, ANSWER | {"login_expires_at": iso(NOW + 3 * DAY + 60)})
    assert watch.scrape().issues(source="limits") == set()
    seen = next_answer(watch, source, failing)
    assert seen.issues(source="limits") == {("login_expiring", "kimi")}
    assert "Login runs out soon: Kimi (in 3d)" in seen.screen
    watch.clock.advance(3 * DAY)
    assert watch.scrape().issues(source="limits") == {("login_expired", "kimi")}


def test_an_expired_login_stands_until_the_source_says_ok(source, watch):
    for state, expired in (("Login Expired", True), ("unavailable", True), ("ok", False)):
        seen = next_answer(watch, source, ANSWER | {"state": state, "fetched_at": None})
        assert seen.issues(source="limits") == ({("login_expired", "kimi")} if expired else set())
        assert (seen.value(USED) is None) == expired


def test_the_key_is_sent_and_scrubbed_from_whatever_comes_back(source, home, tmp_path):
    key = "plum-tree"
    window = {"label": key, "scope": f"{key[:4]}\u200b{key[4:]}", "used_percent": 5}
    source.response = Response(200, ANSWER | {"provider": "p" * 18 + key, "plan": key, "windows": [window]})
    limits = {"sources": [{"url": source.url, "key_env": "QUOTA_KEY"}]}
    seen = Watch(home, now=NOW, environment={"QUOTA_KEY": key}, state_dir=str(tmp_path / "s"), limits=limits).scrape()
    assert source.requests[0].headers["Authorization"] == f"Bearer {key}"
    assert seen.value(USED) == 0.05
    assert "plum" not in seen.text + str(fingerprint(tmp_path / "s"))


def test_an_unset_key_is_named_and_nothing_is_sent(source, home):
    seen = Watch(home, now=NOW, limits={"sources": [{"url": source.url, "key_env": "QUOTA_KEY"}]}).scrape()
    assert (reason(seen), source.requests) == ("the variable that key_env names is not set", [])


@pytest.mark.slow
def test_no_spoiled_answer_crashes_the_source_or_clears_an_expired_login(source, watch):
    expired = ANSWER | {"state": "login_expired"}
    next_answer(watch, source, expired)
    for data, key in spoiled(expired, 40):
        assert {kind for kind, _ in next_answer(watch, source, data).issues(source="limits")} == {"login_expired"}, key
    for data, _ in spoiled(ANSWER | {"fetched_at": None}, 80):
        seen = next_answer(watch, source, data)
        assert "crashed" not in seen.text and "could not be built" not in seen.screen, data
        assert all(0 <= row.value <= 1 for row in seen.rows(USED))
