import json

import pytest

from tests.support.homes import STORES_NOW as NOW
from tests.support.loopback import Response
from tests.support.outside_services import FakeGitHub, release
from tests.support.scraping import Watch
from tests.support.spoiling import spoiled

EVERY = 900
RELEASES = [
    release("rc.5-v0.23.1", prerelease=True),
    release("v0.23.0", published_at=NOW - 3 * 3600 - 700),
    release("v0.22.9", draft=True),
    release("v0.22.2"),
    release("v2026.8.16.2", "Hermes Agent v0.20.3 (2026.8.16.2)"),
    release("v2026.7.30", "Hermes Agent v0.19.1 (v2026.7.30)"),
]


@pytest.fixture
def github():
    with FakeGitHub(list(RELEASES)) as server:
        yield server


@pytest.fixture
def watching(github, tmp_path):
    def watch(version="0.22.2", offline=False):
        checkout = tmp_path / "hermes" / "hermes-agent"
        checkout.mkdir(parents=True)
        (checkout / "install-stamp.json").write_text(json.dumps({"baseVersion": version}))
        settings = {"release": {"api_url": github.url}, "state_dir": str(tmp_path / "state")}
        return Watch(checkout.parent, now=NOW, offline=offline, disabled=["limits", "gateway", "agent"], **settings)

    return watch


def footer(seen):
    return next(line for line in seen.screen.splitlines() if line.startswith("🤖"))


@pytest.mark.parametrize(
    ("version", "shown", "behind"),
    [
        ("0.22.2", "0.22.2 → 0.23.0 🆕 3h", 1),
        ("0.22.2.post1", "0.22.2.post1 → 0.23.0 🆕 3h", 1),
        ("0.19.1", "0.19.1 → 0.23.0 🆕 3h", 3),
        ("0.9.0", "0.9.0 → 0.23.0 🆕 3h", None),
        ("0.23.0", "0.23.0 ✓", 0),
        ("0.100.0", "0.100.0", 0),
    ],
)
def test_the_footer_sets_this_version_against_the_latest(watching, version, shown, behind):
    seen = watching(version).scrape()
    assert footer(seen) == f"🤖 Hermes {shown}"
    assert seen.value("hermes_releases_behind") == behind
    assert (seen.health, seen.issues()) == ("healthy", set())


def test_a_release_is_new_only_for_its_first_day(watching):
    watch = watching()
    watch.clock.advance(21 * 3600)
    assert footer(watch.scrape()) == "🤖 Hermes 0.22.2 → 0.23.0"


def test_a_date_tag_is_no_version(watching, github):
    github.releases = [release("v2026.7.30", "Summer release (v2026.7.30)")]
    seen = watching().scrape()
    assert (footer(seen), seen.source("release").reason) == ("🤖 Hermes 0.22.2", "the latest release names no version")


def test_github_is_asked_every_quarter_of_an_hour_with_its_etag_across_restarts(watching, github):
    watch = watching()
    watch.scrape()
    for seconds, statuses in ((EVERY - 1, [200, 200]), (1, [200, 200, 304])):
        watch.clock.advance(seconds)
        watch = watch.restarted()
        assert watch.scrape().value("hermes_release_info", version="0.23.0") == 1
        assert github.statuses == statuses
    github.releases.insert(0, release("v0.23.1"))
    watch.clock.advance(EVERY)
    assert watch.scrape().value("hermes_releases_behind") == 2


@pytest.mark.parametrize(
    "refusal",
    [
        Response(403, headers={"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(NOW + EVERY + 3000)}),
        Response(429, headers={"retry-after": "3000"}),
    ],
)
def test_a_rate_limit_is_obeyed_and_the_last_result_stays_with_its_time(watching, github, refusal):
    watch = watching("0.23.0")
    watch.scrape()
    github.refusal = refusal
    for seconds, asked in ((EVERY, 3), (2999, 3), (1, 4)):
        watch.clock.advance(seconds)
        watch = watch.restarted()
        seen = watch.scrape()
        assert len(github.requests) == asked
    assert (seen.source("release").state, seen.source("release").reason) == ("stale", "rate limited")
    assert seen.value("hermes_release_checked_timestamp_seconds") == NOW
    assert "checked 1h5m ago" in seen.screen
    assert (footer(seen), seen.health) == ("🤖 Hermes 0.23.0", "healthy")


def test_with_no_network_the_status_stays_healthy(watching, github):
    with github.outage():
        seen = watching().scrape()
    assert (seen.health, seen.source("release").reason) == ("healthy", "no connection")


def test_offline_asks_nothing(watching, github):
    assert (watching(offline=True).scrape().source("release").state, github.requests) == ("off", [])


@pytest.mark.slow
def test_no_spoiled_answer_crashes_the_source(watching, github):
    watch = watching()
    for data, _ in spoiled(RELEASES[1] | {"name": "Hermes Agent v0.23.0"}, 40):
        github.refusal = Response(200, data)
        watch.clock.advance(EVERY)
        seen = watch.scrape()
        assert "crashed" not in seen.text and "could not be built" not in seen.screen, data
