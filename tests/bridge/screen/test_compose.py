import pytest

from bridge.demo.scenes import FLEET, HEALTHY, all_scenes, set_stage
from bridge.demo.show import demo_snapshot
from bridge.screen.compose import compose
from bridge.screen.notes import Notes
from bridge.settings import settings_from
from bridge.text.render import as_html, as_plain, as_text
from exporter.model.issues import KINDS, Health, Severity
from exporter.screen import humanize
from exporter.screen.snapshot import Facts, Installation, OpenIssue, Profile, Snapshot
from exporter.sources.cron.demo import change_job
from tests.support.homes import STORES_NOW as NOW
from tests.support.kinds import EVERY_KIND
from tests.support.scraping import scrape_stage
from tests.support.telegram_html import check_html, check_plain

SETTINGS = settings_from({"timezone": "UTC", "bridge": {"screen": {"jobs": True}}})


def screen_of(stage, notes=None):
    return compose(scrape_stage(stage).snapshot, SETTINGS, notes)


def events(document):
    lines = ("".join(span.text for span in spans) for spans in document.lines)
    return [text for text in lines if text.startswith(("- ", "… "))]


def snapshot_with(*issues):
    made = tuple(
        OpenIssue("local", "default", source, kind, Severity(level), subject) for source, kind, level, subject in issues
    )
    return Snapshot(
        (Installation("local", (Profile("default", Health.WARNING, made, {}, {}, Facts()),), Facts(), NOW),), NOW
    )


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_every_issue_kind_has_its_words_and_a_demo_that_raises_it(kind):
    wording = KINDS[kind]
    assert wording.title and wording.cost and wording.hint
    snapshot = demo_snapshot(kind, NOW)
    assert kind in {issue.kind for issue in snapshot.issues}
    screen = compose(snapshot, SETTINGS)
    shown = check_html(as_html(screen))
    assert shown.text[0] in ("🟢" if wording.asks else "🟡🔴") and wording.title.replace("`", "") in shown.text, (
        shown.text
    )
    assert shown.tappable == check_plain(as_plain(screen)).tappable == []


def test_the_healthy_demo_has_everything_set_up_and_is_shown_whole():
    assert {HEALTHY, FLEET, "unknown"} <= set(all_scenes())
    snapshot = demo_snapshot(HEALTHY, NOW)
    states = {source.name: source.state for source in snapshot.installations[0].profiles[0].sources.values()}
    assert set(states.values()) == {"ok"} and snapshot.issues == [], states
    shown = check_html(as_html(compose(snapshot, SETTINGS)))
    assert shown.text.startswith("🟢 Healthy · DEMO · updated Dec 25 12:00 UTC\n") and "left out" not in shown.text
    assert shown.covered_by("date_time") == ["Dec 25 12:00 UTC"] and len(shown.covered_by("expandable_blockquote")) == 2


def test_a_name_is_shown_as_typed_and_is_not_tappable(tmp_path):
    name = "<b>Q&A</b> @ops /new run.py"
    stage = set_stage(tmp_path, NOW, "cron_failed")
    change_job(stage, name=name)
    screen = screen_of(stage)
    html, plain = check_html(as_html(screen)), check_plain(as_plain(screen))
    assert name in html.covered_by("code") and html.tappable == []
    assert name in plain.text.replace("\u2060", "") and plain.tappable == []
    assert name in as_text(screen)


@pytest.mark.parametrize("name", ["job {}", "job{}.sh " + "🧨" * 70, "<&> {}" * 13])
def test_three_hundred_failing_jobs_fit_one_message_that_says_what_it_left_out(tmp_path, name):
    stage = set_stage(tmp_path, NOW, "disk_low")
    jobs = [{"id": f"j{n}", "name": name.replace("{}", str(n)), "last_status": "error"} for n in range(300)]
    stage.write("cron/jobs.json", jobs)
    screen = screen_of(stage)
    for shown in (check_html(as_html(screen)), check_plain(as_plain(screen))):
        assert "… 296 more" in shown.text and "300 of 300 failing" in shown.text and "lines left out" in shown.text
        assert "Disk is nearly full" in shown.text and "Monitor 0" in shown.text


def test_a_dead_gateway_is_one_event_however_much_follows_from_it(tmp_path):
    stage = set_stage(tmp_path, NOW, "gateway_down", "cron_ticker_silent")
    stage.write("cron/jobs.json", [{"id": f"j{n}", "next_run_at": stage.iso(3600)} for n in range(80)])
    [event] = events(screen_of(stage))
    assert event.startswith("- Gateway is down (killed)")


def test_critical_events_come_first_and_a_crowd_leaves_room_for_the_quiet_sources():
    crowd = [("cron", "cron_failed", "warning", f"job{n}") for n in range(8)]
    others = [("disk", "disk_low", "warning", ""), ("cron", "cron_ticks_failing", "critical", "")]
    shown = events(compose(snapshot_with(*crowd, *others, ("future", "brand_new", "warning", "x")), SETTINGS))
    assert shown == [
        "- Cron fails before it starts a job",
        "- Disk is nearly full",
        "- Cron run failed: job0",
        "- Cron run failed: job1",
        "- Issue brand new: x",
        "… 6 more",
    ]
    assert len(events(compose(snapshot_with(*crowd), SETTINGS))) == 6


def test_the_check_row_holds_only_what_was_checked_and_is_well(tmp_path_factory):
    def row(*scenes):
        text = as_text(screen_of(set_stage(tmp_path_factory.mktemp("home"), NOW, *scenes)))
        return " ".join(each for each in text.splitlines() if each.startswith("✓"))

    assert all(f"✓ {item}" in row() for item in ("Gateway", "Telegram", "Cron"))
    assert "Cron" not in row("cron_failed") + row("unknown") + row("dispatch_halted")
    assert not any(item in row("gateway_down") for item in ("Gateway", "Telegram", "Cron"))
    assert "✓ Telegram" in row("platform_down") and "Discord" not in row("platform_down")


def test_an_event_names_its_profile_when_there_are_several(tmp_path):
    stage = set_stage(tmp_path, NOW)
    stage.write("profiles/studio/config.yaml", "memory: {user_char_limit: 3}")
    stage.write("profiles/studio/memories/USER.md", "four")
    screen = screen_of(stage)
    assert events(screen) == ["- [studio] Memory is over its limit: USER.md (4 of 3 characters)"]
    assert "Could read 2 of 2 profiles and " in as_text(screen)


@pytest.mark.parametrize("job_id", ["e8b2f6409c1e", "482910375561"])
def test_a_job_with_an_invisible_name_shows_its_id_even_one_that_looks_like_a_chats(tmp_path, job_id):
    stage = set_stage(tmp_path, NOW, "cron_failed")
    change_job(stage, id=job_id, name="\u200b\u3164")
    screen = screen_of(stage)
    assert events(screen)[0].startswith(f"- Cron run failed: {job_id} (") and f"⚠️ {job_id} · in 9m" in as_text(screen)


def test_the_jobs_fold_goes_by_frequency_then_paused(tmp_path):
    stage = set_stage(tmp_path, NOW, "cron_failed")
    change_job(stage, "e8b2f6409c1d", enabled=False)
    assert as_text(screen_of(stage)).split("\n\n")[-1].splitlines() == [
        *("Every 15 min", "⚠️ stock-sync · in 9m"),
        *("Hourly", "- inbox-triage · in 35m"),
        *("Weekdays", "- morning-briefing · in 21h"),
        *("Paused", "- nightly-backup"),
    ]


@pytest.mark.parametrize(("confirmed_ago", "banner"), [(110, False), (600, True)])
def test_after_two_unconfirmed_periods_the_screen_says_how_long_it_was_stale(tmp_path, confirmed_ago, banner):
    text = as_text(screen_of(set_stage(tmp_path, NOW), Notes(last_confirmed_at=NOW - confirmed_ago, delivered=True)))
    assert (text.splitlines()[1] == "⏳ This message was stale for 10m") == banner


def test_a_bug_in_the_screen_gives_a_loud_one():
    def bug(_):
        raise KeyError("PRIVATE-TEXT")

    notes = Notes(is_muted=bug, last_good_data_at=NOW - 120)
    text = as_text(compose(snapshot_with(("disk", "disk_low", "warning", "")), SETTINGS, notes))
    assert text.startswith("🔴 Critical") and "(KeyError)" in text and "PRIVATE" not in text
    assert "Last good data: Dec 25 11:58 (2m ago)" in text


def test_the_time_is_in_the_chosen_zone():
    text = as_text(compose(snapshot_with(), settings_from({"timezone": "Asia/Tokyo"})))
    assert "updated Dec 25 21:00 JST" in text


@pytest.mark.parametrize(
    ("seconds", "shown"), [(1, "1m"), (2641, "45m"), (10800, "3h"), (4801, "1h21m"), (86399, "1d"), (352801, "4d3h")]
)
def test_a_countdown_is_rounded_up(seconds, shown):
    assert humanize.countdown(seconds) == shown
