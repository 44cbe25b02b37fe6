"""Whatever a provider, GitHub or a local source does costs only its own line."""

import pytest

from exporter.base.errors import Unknown
from exporter.sources.limits.credentials import Login
from exporter.sources.limits.services import fetch_quota
from tests.support.homes import STORES_NOW as NOW
from tests.support.outside_services import FAULTS, STALLS, Misbehaving, log_in
from tests.support.scraping import Watch
from tests.support.waiting import wait_for

WORDS = {"redirect": "redirected with HTTP 302", "garbage": "the answer is not", "huge": "the answer is over the"}
WORDS |= {"cut": "connection dropped", "error": "failed with HTTP 500"}


def watch_with(bad, providers, tmp_path, **source):
    """Codex, GitHub and a local source are all the bad server; Claude and OpenRouter are well."""
    urls = {"claude": providers.url, "openrouter": providers.url, "codex": bad.url}
    limits = {"api_urls": urls, "sources": [{"url": bad.url, **source}]}
    settings = {"release": {"api_url": bad.url}, "limits": limits, "disabled": ["gateway"]}
    return Watch(log_in(tmp_path / "hermes"), now=NOW, offline=False, **settings)


def reasons(seen):
    rows = {row.label("provider"): row.label("reason") for row in seen.rows("hermes_limit_provider_info")}
    return [rows["openai-codex"], rows["source-1"], seen.source("release").reason]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_answer_gives_a_reason_and_spares_the_rest(providers, tmp_path, fault):
    with Misbehaving(fault) as bad:
        seen = watch_with(bad, providers, tmp_path).scrape()
    assert all(reason.startswith(WORDS[fault]) for reason in reasons(seen)), reasons(seen)
    assert "Claude 31% (1h5m)" in seen.screen
    assert seen.health == "healthy", seen
    assert "PRIVATE-TEXT" not in seen.text
    assert bad.elsewhere.requests == []
    assert bad.sent < 2**26, "of three gigabytes, only the limits and the sockets' buffers may be taken"


@pytest.mark.parametrize("stall", STALLS)
def test_scrapes_go_on_while_a_service_stalls_and_it_is_not_asked_twice(providers, tmp_path, stall):
    with Misbehaving(stall) as bad:
        watch = watch_with(bad, providers, tmp_path, timeout="0.3s")
        wait_for(lambda: reasons(watch.scrape(wait=False))[1] == "timed out", "the local source's deadline")
        wait_for(lambda: "Claude 31% (1h5m)" in watch.scrape(wait=False).screen, "Claude's line")
        watch.clock.advance(301)
        seen = watch.scrape(wait=False)
        assert reasons(seen)[0] == "no answer yet"
        assert seen.health == "healthy", seen
        assert bad.connections <= 3


@pytest.mark.parametrize("stall", STALLS)
@pytest.mark.parametrize("provider", ["anthropic", "openrouter"])
@pytest.mark.slow
def test_a_providers_deadline_covers_the_whole_answer(stall, provider):
    with Misbehaving(stall) as bad, pytest.raises(Unknown, match=r"timed out|no connection"):
        fetch_quota(provider, Login("token"), bad.url, NOW, deadline=0.4)
