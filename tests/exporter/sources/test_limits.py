"""The providers that we ask ourselves."""

import json
from functools import partial

import pytest

from bridge.demo.scenes import set_stage
from tests.support.gateway_engine import both_engines
from tests.support.homes import STORES_NOW as NOW
from tests.support.homes import fingerprint
from tests.support.loopback import Response
from tests.support.outside_services import (
    CLAUDE_TOKEN,
    CODEX_TOKEN,
    OPENROUTER_KEY,
    claude_limit,
    log_in,
    usual_answers,
)
from tests.support.scraping import scrape_home, scrape_stage
from tests.support.spoiling import spoiled

CLAUDE, CODEX = "/api/oauth/usage", "/api/codex/usage"
USED = "hermes_limit_used_ratio"

ENGINE_WINDOWS = """
    import json, os, httpx
    from agent.account_usage import fetch_account_usage

    url, send = os.environ["STAND_IN"], httpx.HTTPTransport.handle_request
    def to_stand_in(transport, request):  # the engine's URL for Anthropic is fixed
        request.url = httpx.URL(url + request.url.path)
        return send(transport, request)
    httpx.HTTPTransport.handle_request = to_stand_in

    found = {}
    for provider, key in json.loads(os.environ["KEYS"]).items():
        usage = fetch_account_usage(provider, base_url=url, api_key=key)
        windows = [(w.label, w.used_percent, w.reset_at and w.reset_at.timestamp()) for w in usage.windows]
        found[provider] = {"windows": windows, "plan": usage.plan or "", "details": usage.details}
    print(json.dumps(found))
"""


@pytest.fixture
def home(tmp_path):
    return log_in(tmp_path / "hermes")


def block(seen):
    return seen.screen.partition("🧠 Quota used\n")[2].partition("\n\n")[0].splitlines()


@both_engines
def test_windows_and_requests_are_those_of_the_engine(engine, providers, home, tmp_path):
    keys = {"anthropic": CLAUDE_TOKEN, "openai-codex": CODEX_TOKEN, "openrouter": OPENROUTER_KEY}
    del providers.answers[CLAUDE]["limits"]  # the engines know only the older keys
    providers.answers[CLAUDE]["seven_day_opus"] = {"utilization": 12.5, "resets_at": None}
    providers.answers[CLAUDE]["seven_day_sonnet"] = {"utilization": 1.0, "resets_at": "2026-12-28T00:00:00Z"}
    env = {"STAND_IN": providers.url, "KEYS": json.dumps(keys), "ANTHROPIC_TOKEN": CLAUDE_TOKEN}
    printed = engine.run_python(ENGINE_WINDOWS, tmp_path / "engine", env=env, ports=[providers.port])
    expected = json.loads(printed.splitlines()[-1])
    theirs, providers.requests = providers.requests, []
    assert expected["anthropic"]["windows"][3][1] == 100, "the engine takes 1% for 100%"
    expected["anthropic"]["windows"][3][1] = 1

    seen = providers.watch(home, now=NOW).scrape()

    for provider, usage in expected.items():
        value = partial(seen.value, provider=provider)
        rows = sorted(seen.rows("hermes_limit_window_info", provider=provider), key=lambda row: row.label("position"))
        ours = [
            [
                label,
                pytest.approx(value(USED, window=label) * 100),
                value("hermes_limit_reset_timestamp_seconds", window=label),
            ]
            for label in (row.label("window") for row in rows)
        ]
        if provider == "openrouter":
            usage["windows"][0][2] = NOW + 6.5 * 86400  # the engine leaves the reset out
        assert ours == usage["windows"] != []
        assert value("hermes_limit_provider_info", plan=usage["plan"], state="ok") == 1
    assert f"Credits balance: ${seen.value('hermes_limit_balance_usd'):.2f}" in expected["openrouter"]["details"]
    asked = [{(each.path, each.headers["Authorization"]) for each in side} for side in (providers.requests, theirs)]
    assert asked[0] == asked[1]


def test_the_block_shows_the_share_spent_and_the_time_to_each_reset(providers, home):
    seen = providers.watch(home, now=NOW).scrape()
    assert block(seen) == [
        "Claude 31% (1h5m) · 64% (2d3h)",
        "Claude Opus 12%",
        "⚠️ Codex 94% (40m) · 51% (5d)",
        "OpenRouter 25% (6d12h)",
    ]
    assert "$12.34 of credit left" in seen.screen
    assert seen.issues(source="limits") == set()


@pytest.mark.parametrize(
    ("used", "reached", "shown"),
    [
        (89.9, False, "Codex 89%"),
        (90, False, "⚠️ Codex 90%"),
        (99.7, False, "⚠️ Codex 99%"),
        (130, False, "⚠️ Codex 100%"),
        (40, True, "⚠️ Codex 40%"),
    ],
)
def test_the_warning_mark_comes_from_ninety_percent_or_on_the_providers_word(providers, home, used, reached, shown):
    providers.answers[CODEX] = {"rate_limit": {"limit_reached": reached, "primary_window": {"used_percent": used}}}
    assert shown in block(providers.watch(home, now=NOW).scrape())


def test_a_model_whose_own_week_is_spent_is_marked(providers, home):
    providers.answers[CLAUDE]["limits"] = [
        claude_limit("weekly_scoped", 100, model="Fable", severity="critical"),
        claude_limit("weekly_all", 61),
        claude_limit("session", 2),
    ]
    seen = providers.watch(home, now=NOW).scrape()
    assert block(seen)[:2] == ["Claude 2% · 61%", "⚠️ Claude Fable 100%"]
    assert seen.value(USED, provider="anthropic", window="Fable week", scope="Fable") == 1


@pytest.mark.parametrize(
    "limits",
    [
        {"weekly": 100},
        ["weekly"],
        [claude_limit("monthly_scoped", 100, model="Fable")],
        [claude_limit("weekly_scoped", 100)],
        [claude_limit("weekly_scoped", "full", model="Fable")],
        [{"kind": "weekly_scoped", "used": 1, "scope": {"model": {"display_name": "Fable"}}}],
    ],
)
def test_limits_in_an_unknown_shape_are_said_to_be_so_beside_the_known_ones(providers, home, limits):
    providers.answers[CLAUDE]["limits"] = limits
    assert block(providers.watch(home, now=NOW).scrape())[:2] == [
        "Claude 31% (1h5m) · 64% (2d3h)",
        "❔ Claude: a quota came in a form that this release cannot read",
    ]


def test_codex_credits_are_no_dollars(providers, home):
    providers.answers[CODEX]["credits"] = {"has_credits": True, "unlimited": False, "balance": "820"}
    seen = providers.watch(home, now=NOW).scrape()
    assert "820 credits left" in seen.screen and "$820" not in seen.screen
    assert seen.value("hermes_limit_balance_credits", provider="openai-codex") == 820
    assert seen.value("hermes_limit_balance_usd", provider="openai-codex") is None


def test_a_weekly_codex_limit_in_first_place_is_named_by_its_length(providers, home):
    window = {"used_percent": 7, "limit_window_seconds": 604800}
    providers.answers[CODEX] = {"rate_limit": {"primary_window": window, "secondary_window": {"used_percent": 99}}}
    rows = providers.watch(home, now=NOW).scrape().rows(USED, provider="openai-codex")
    assert {row.label("window"): row.value for row in rows} == {"Weekly": 0.07, "Weekly 2": 0.99}


@pytest.mark.parametrize(
    ("refused", "shown"), [("/key", "OpenRouter $12.34 of credit left"), ("/credits", "OpenRouter 25% (6d12h)")]
)
def test_either_of_openrouters_two_answers_is_enough(providers, home, refused, shown):
    providers.answers[refused] = Response(403)
    seen = providers.watch(home, now=NOW).scrape()
    assert shown in block(seen)
    assert ("refused with HTTP 403" in seen.screen) == (refused == "/key")


@pytest.mark.parametrize("answer", [Response(403), {"data": {"total_credits": 0, "total_usage": 0}}])
def test_an_ordinary_openrouter_key_shows_its_spend_and_no_balance(providers, home, answer):
    providers.answers["/credits"] = answer
    providers.answers["/key"] = {"data": {"limit": None, "limit_remaining": None, "usage_monthly": 3.17}}
    seen = providers.watch(home, now=NOW).scrape()
    assert "OpenRouter $3.17 spent this month" in block(seen)
    assert (seen.value("hermes_limit_balance_usd"), seen.issues("limits")) == (None, set())
    assert seen.value("hermes_limit_provider_info", provider="openrouter", state="ok", reason="") == 1


def test_a_setup_token_has_no_figures_and_is_not_asked_about_again(providers, home, tmp_path):
    error = {"type": "permission_error", "message": "OAuth token does not meet scope requirement user:profile"}
    providers.answers[CLAUDE] = Response(403, {"type": "error", "error": error})
    watch = providers.watch(home, now=NOW, state_dir=str(tmp_path / "state"))
    for _ in range(3):
        assert "Claude no data: a setup-token login has no figures" in block(watch.scrape())
        watch.clock.advance(3600)
        watch = watch.restarted()
    assert providers.tokens(CLAUDE) == [CLAUDE_TOKEN]
    providers.answers = usual_answers()
    (home / ".env").write_text("ANTHROPIC_TOKEN=sk-ant-oat-full")
    assert watch.scrape().value(USED, provider="anthropic", window="Current week") == 0.64


def test_a_provider_is_asked_once_per_interval_even_after_a_failure_or_a_restart(providers, home, tmp_path):
    providers.answers[CODEX] = Response(500)
    watch = providers.watch(home, now=NOW, state_dir=str(tmp_path / "state"))
    watch.scrape()
    watch.clock.advance(299)
    watch = watch.restarted()
    assert watch.scrape().value(USED, provider="anthropic", window="Current week") == 0.64
    assert len(providers.tokens(CLAUDE)) == len(providers.tokens(CODEX)) == 1
    watch.clock.advance(1)
    watch.scrape()
    assert len(providers.tokens(CLAUDE)) == len(providers.tokens(CODEX)) == 2


def test_a_figure_outlasts_a_failure_for_two_intervals_and_is_then_stale(providers, home):
    watch = providers.watch(home, now=NOW)
    watch.scrape()
    providers.answers[CODEX] = Response(503)
    watch.clock.advance(600)
    assert "⚠️ Codex 94% (30m) · 51% (5d)" in block(watch.scrape())
    watch.clock.advance(1)
    seen = watch.scrape()
    assert seen.value(USED, provider="openai-codex") is None
    assert "Codex no data: failed with HTTP 503" in block(seen)
    assert seen.source("limits").state == "stale"


def test_a_rate_limit_is_obeyed(providers, home):
    providers.answers[CLAUDE] = Response(429, headers={"Retry-After": "3000"})
    watch = providers.watch(home, now=NOW)
    for seconds, asked in ((0, 1), (2999, 1), (1, 2)):
        watch.clock.advance(seconds)
        assert "Claude no data: rate limited" in block(watch.scrape())
        assert len(providers.tokens(CLAUDE)) == asked


def test_a_refused_token_is_neither_refreshed_nor_an_issue(providers, home):
    providers.answers[CODEX] = Response(401)
    before = fingerprint(home)
    seen = providers.watch(home, now=NOW).scrape()
    assert "Codex no data: refused with HTTP 401" in block(seen)
    assert sorted(each.path for each in providers.requests) == sorted(usual_answers())
    assert seen.issues(source="limits") == set()
    assert fingerprint(home) == before


def test_a_provider_with_no_login_has_no_line_and_is_named_once(providers, home):
    (home / ".env").unlink()
    for profile in ("studio", "attic"):
        (home / "profiles" / profile).mkdir(parents=True)
        (home / "profiles" / profile / "config.yaml").write_text("{}")
    seen = providers.watch(home, now=NOW).scrape()
    assert block(seen) == ["⚠️ Codex 94% (40m) · 51% (5d)"]
    assert seen.screen.count("Not configured: Claude, OpenRouter") == 1


def test_the_providers_setting_says_who_is_asked_and_who_is_missed(providers, home):
    (home / "auth.json").unlink()
    seen = providers.watch(home, now=NOW, limits={"providers": ["Claude", "codex", "cluade"]}).scrape()
    assert {each.path for each in providers.requests} == {CLAUDE}
    assert block(seen)[2:] == ["Codex no data: no login", "cluade no data: not one of claude, codex and openrouter"]


def test_gemini_has_a_line_only_after_a_refusal(tmp_path):
    assert "Gemini" not in str(block(scrape_stage(set_stage(tmp_path / "well", NOW))))
    paused = scrape_stage(set_stage(tmp_path / "paused", NOW, "gemini_daily_limit"))
    assert block(paused)[-1].startswith("⚠️ Gemini daily quota")


def test_offline_asks_nobody(providers, home):
    urls = dict.fromkeys(("claude", "codex", "openrouter"), providers.url)
    seen = scrape_home(home, now=NOW, offline=True, limits={"api_urls": urls})
    assert (seen.source("limits").state, providers.requests) == ("off", [])


def test_an_echoed_token_is_neither_shown_nor_stored(providers, home, tmp_path):
    (home / "auth.json").write_text(json.dumps({"providers": {"openai-codex": {"tokens": {"access_token": "opaque"}}}}))
    providers.answers[CODEX]["plan_type"] = "for opaque"
    seen = providers.watch(home, now=NOW, state_dir=str(tmp_path / "state")).scrape()
    everything = (seen.text + seen.html + str(fingerprint(tmp_path / "state"))).lower()
    assert "for ***" in everything
    assert [token for token in ("opaque", CLAUDE_TOKEN, OPENROUTER_KEY) if token in everything] == []


@pytest.mark.slow
def test_no_spoiled_answer_crashes_the_source_or_gives_an_impossible_share(providers, home):
    watch = providers.watch(home, now=NOW)
    streams = {path: spoiled(answer, 40) for path, answer in usual_answers().items()}
    for _ in range(40):
        providers.answers = {path: Response(200, next(stream)[0]) for path, stream in streams.items()}
        watch.clock.advance(601)
        seen = watch.scrape()
        assert "crashed" not in seen.text, providers.answers
        assert "could not be built" not in seen.screen
        assert all(0 <= row.value <= 1 for row in seen.rows(USED))
