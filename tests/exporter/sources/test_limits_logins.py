"""Which token is used, and that no login is ever touched."""

import json
import time

import pytest

from exporter.sources.limits.logins import FINDERS
from exporter.sources.limits.services import fetch_quota
from tests.support.gateway_engine import both_engines
from tests.support.homes import STORES_NOW as NOW
from tests.support.homes import fingerprint
from tests.support.outside_services import CODEX_TOKEN, OPENROUTER_KEY, Misbehaving, jwt, log_in
from tests.support.programs import run_exporter
from tests.support.scraping import Watch
from tests.support.spoiling import spoiled

CLAUDE, CODEX = "/api/oauth/usage", "/api/codex/usage"
ON_CLAUDE = "model: {provider: anthropic}"
FAR_MS = 4_000_000_000_000


@pytest.fixture
def home(tmp_path):
    write(tmp_path / "hermes" / "config.yaml", ON_CLAUDE)
    return tmp_path / "hermes"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def pooled(token, priority=0, **more):
    return {
        "id": f"r{priority}",
        "auth_type": "oauth",
        "source": "manual",
        "priority": priority,
        "access_token": token,
    } | more


def claude_code_login(user, expires_at=FAR_MS):
    record = {"accessToken": "sk-ant-oat-borrowed", "refreshToken": "refresh-borrowed", "expiresAt": expires_at}
    write(user / ".claude" / ".credentials.json", {"claudeAiOauth": record | {"subscriptionType": "max"}})


CLAUDE_PLACES = {
    "env": lambda home, user: write(home / ".env", "ANTHROPIC_TOKEN=sk-ant-oat-env"),
    "key": lambda home, user: write(home / ".env", "ANTHROPIC_API_KEY=sk-ant-oat-legacy"),
    "file": lambda home, user: claude_code_login(user),
    "pool": lambda home, user: write(
        home / "auth.json",
        {"version": 1, "credential_pool": {"anthropic": [pooled("sk-ant-oat-second", 1), pooled("sk-ant-oat-first")]}},
    ),
}
ENGINE_TOKENS = """
    import json, os
    from agent.anthropic_adapter import resolve_anthropic_token
    found = []
    for home, user, variables in json.loads(os.environ["CASES"]):
        os.environ.update(HERMES_HOME=home, HOME=user, **variables)
        found.append(resolve_anthropic_token())
        for name in variables:
            del os.environ[name]
    print(json.dumps(found))
"""


@both_engines
def test_the_claude_token_is_the_one_that_the_engine_picks(engine, providers, tmp_path):
    cases = []
    for places in ("env", "env file", "env pool", "file", "pool", "file pool", "key pool", "key file"):
        user = tmp_path / places
        home = user / ".hermes"
        write(home / "hermes-agent" / "install-stamp.json", {"baseVersion": "0.20.3"})  # the code must beat it
        (home / "hermes-agent" / "agent").symlink_to(next(engine.python.parents[1].glob("lib/*/site-packages/agent")))
        write(home / ".env", "")
        write(home / "config.yaml", ON_CLAUDE)
        for place in places.split():
            CLAUDE_PLACES[place](home, user)
        providers.watch(home, now=NOW).scrape()
        cases.append((str(home), str(user), dict(each.split("=") for each in (home / ".env").read_text().split())))
    code = ENGINE_TOKENS if engine.version < "0.22" else ENGINE_TOKENS.replace("_adapter", "_credentials")
    printed = engine.run_python(code, tmp_path / "engine", env={"CASES": json.dumps(cases)})
    assert providers.tokens(CLAUDE) == json.loads(printed.splitlines()[-1])


@pytest.mark.parametrize(
    ("version", "with_key", "without_key"),
    [
        ("0.20.0", "borrowed", "borrowed"),
        ("0.20.1", "legacy", "borrowed"),
        ("0.21.0", "legacy", "borrowed"),
        ("0.21.5", "legacy", "first"),
    ],
)
def test_where_the_code_cannot_be_seen_the_version_gives_the_order(providers, home, version, with_key, without_key):
    write(home / "hermes-agent" / "install-stamp.json", {"baseVersion": version})
    for place in ("key", "file", "pool"):
        CLAUDE_PLACES[place](home, home.parent)
    providers.watch(home, now=NOW).scrape()
    write(home / ".env", "")
    providers.watch(home, now=NOW).scrape()
    assert providers.tokens(CLAUDE) == [f"sk-ant-oat-{with_key}", f"sk-ant-oat-{without_key}"]


def test_expired_logins_are_idle_untouched_and_never_sent_or_shown(providers, user_home):
    home, past = user_home / ".hermes", int(time.time()) - 60
    expired = {"access_token": jwt(past), "refresh_token": "refresh-mine"}
    write(home / "auth.json", {"providers": {"openai-codex": {"tokens": expired}}})
    write(home / ".env", f"OPENROUTER_API_KEY={OPENROUTER_KEY}")
    write(home / "config.yaml", ON_CLAUDE)
    claude_code_login(user_home, past * 1000)
    urls = dict.fromkeys(("claude", "codex", "openrouter"), providers.url)
    write(user_home / "settings.yaml", {"exporter": {"disabled": ["release"], "limits": {"api_urls": urls}}})
    before = fingerprint(home), fingerprint(user_home / ".claude"), (home / "auth.json").stat().st_mtime_ns

    with Misbehaving("error") as proxy:  # a request to any other host, such as for a refresh, would end here
        env = {"HERMES_EXPORTER_OFFLINE": None, "HTTPS_PROXY": proxy.url}
        done = run_exporter("--once", "--config", user_home / "settings.yaml", "--log-level", "debug", env=env)

    assert proxy.connections == 0
    assert done.stdout.count('reason="login idle"') == 2, done.stdout + done.stderr
    assert [(each.method, each.path) for each in providers.requests] == [("GET", "/credits"), ("GET", "/key")]
    assert (fingerprint(home), fingerprint(user_home / ".claude"), (home / "auth.json").stat().st_mtime_ns) == before
    (state,) = user_home.rglob("limits.default.openrouter.json")
    written = done.stdout + done.stderr + str(fingerprint(state.parent))
    secrets = (*expired.values(), "SIGNATURE", OPENROUTER_KEY, "sk-ant-oat-borrowed", "refresh-borrowed")
    assert [secret for secret in secrets if secret in written] == []


def test_an_idle_login_shows_no_figure_until_hermes_renews_it(providers, home):
    def sign_in(expires_at):
        write(home / "auth.json", {"providers": {"openai-codex": {"tokens": {"access_token": jwt(expires_at)}}}})

    sign_in(NOW + 100)
    watch = providers.watch(home, now=NOW)
    assert "Codex 94%" in watch.scrape().screen
    watch.clock.advance(400)
    seen = watch.scrape()
    assert "Codex no data: login idle" in seen.screen
    assert (seen.value("hermes_limit_used_ratio"), seen.issues(source="limits")) == (None, set())
    sign_in(NOW + 9000)
    assert "Codex 94%" in watch.scrape().screen
    assert providers.tokens(CODEX) == [jwt(NOW + 100), jwt(NOW + 9000)]
    assert providers.requests[0].headers["ChatGPT-Account-ID"] == "acct-1"


@pytest.mark.parametrize(
    ("config", "listed", "asked"),
    [
        ("{}", None, []),
        ("model: {provider: custom, default: claude-sonnet-4-5}", None, []),
        (ON_CLAUDE, None, [CLAUDE]),
        (f"{ON_CLAUDE}\nauth: {{adopt_external_logins: false}}", None, []),
        ("fallback_providers: [{provider: openai-codex, model: m}]", None, [CODEX]),
        ("auxiliary: {vision: {provider: codex}}\ndelegation: {provider: Claude}", None, [CODEX, CLAUDE]),
        ("{}", ["codex"], [CODEX]),
    ],
)
def test_another_programs_login_is_used_only_for_a_provider_in_use_or_listed(providers, home, config, listed, asked):
    claude_code_login(home.parent)
    write(home.parent / ".codex" / "auth.json", {"tokens": {"access_token": CODEX_TOKEN}})
    write(home / "config.yaml", config)
    seen = providers.watch(home, now=NOW, limits={"providers": listed} if listed else {}).scrape()
    assert sorted(each.path for each in providers.requests) == asked
    assert ("Claude (Max)" in seen.screen) == (CLAUDE in asked)


def test_the_file_of_a_program_that_hermes_does_not_use_is_not_even_read(providers, home):
    write(home.parent / ".codex" / "auth.json", "damaged")
    seen = providers.watch(home, now=NOW).scrape()
    assert seen.value("hermes_limit_provider_info", provider="openai-codex", state="not_configured") == 1


@pytest.mark.parametrize(
    ("first", "second", "used"),
    [
        ({}, {}, ["one"]),
        ({"last_status": "dead"}, {}, ["two"]),
        ({"last_error_reset_at": NOW + 60}, {}, ["two"]),
        ({"last_error_reset_at": NOW - 60}, {}, ["one"]),
        ({"last_error_reset_at": NOW + 60}, {"last_status": "dead"}, ["one"]),
        ({"last_status": "dead"}, {"last_status": "dead"}, []),
    ],
)
def test_a_pool_gives_its_first_usable_login(providers, home, first, second, used):
    write(
        home / "auth.json", {"credential_pool": {"openai-codex": [pooled("two", 1, **second), pooled("one", **first)]}}
    )
    providers.watch(home, now=NOW).scrape()
    assert providers.tokens(CODEX) == used


def test_an_anthropic_api_key_is_not_sent_to_the_subscription_endpoint(providers, home):
    write(home / ".env", "ANTHROPIC_API_KEY=sk-ant-api03-mine")
    seen = providers.watch(home, now=NOW).scrape()
    assert (providers.requests, seen.source("limits").state) == ([], "unsupported")


def test_a_key_for_a_mirror_goes_to_that_mirror(providers, home):
    write(home / ".env", f"OPENROUTER_API_KEY={OPENROUTER_KEY}\nOPENROUTER_BASE_URL={providers.url}/")
    login = FINDERS["openrouter"](Watch(home, now=NOW).runner.contexts()[0])
    assert login.base_url.startswith(providers.url)
    fetch_quota("openrouter", login, None, NOW)
    assert providers.tokens("/key") == [OPENROUTER_KEY]


def test_a_login_that_profiles_share_is_asked_for_and_shown_once(providers, home):
    log_in(home)
    write(home / "profiles" / "attic" / ".env", f"OPENROUTER_API_KEY={OPENROUTER_KEY}")
    write(home / "profiles" / "studio" / ".env", "OPENROUTER_API_KEY=sk-or-studio")
    seen = providers.watch(home, now=NOW).scrape()
    assert providers.tokens(CODEX) == [CODEX_TOKEN]
    assert sorted(providers.tokens("/key")) == [OPENROUTER_KEY, "sk-or-studio"]
    assert (seen.screen.count("Codex 94%"), seen.screen.count("OpenRouter 25%")) == (1, 2)
    assert "[studio] OpenRouter 25%" in seen.screen


def test_a_profile_watched_alone_has_the_roots_store_but_not_its_env(providers, home):
    log_in(home)
    write(home / "profiles" / "studio" / "config.yaml", "{}")
    seen = providers.watch(home, now=NOW, profiles=["studio"]).scrape()
    assert [each.path for each in providers.requests] == [CODEX]
    assert seen.value("hermes_limit_used_ratio", "studio", window="Session") == 0.94


@pytest.mark.slow
def test_a_spoiled_auth_store_never_crashes_the_source_or_leaks(providers, home):
    row = pooled("sk-ant-oat-mine", expires_at_ms=FAR_MS, last_error_reset_at=NOW)
    codex = {"tokens": {"access_token": CODEX_TOKEN, "account_id": "acct-1"}}
    watch = providers.watch(home, now=NOW)
    for data, _ in spoiled({"providers": {"openai-codex": codex}, "credential_pool": {"anthropic": [row]}}, 60):
        (home / "auth.json").write_bytes(data)
        watch.clock.advance(300)
        text = watch.scrape().text
        assert "crashed" not in text and "oat-mine" not in text, data
