"""A real gateway dies under a real bridge."""

from tests.support.programs import start_bridge

THIRTY_JOBS = """
from cron.jobs import create_job
for number in range(30):
    create_job(name=f"job-{number}", prompt="hello", schedule="every 1h", deliver="local")
"""
MOVE_NEXT_RUNS = """
from datetime import datetime, timedelta, timezone
from cron.jobs import load_jobs, save_jobs
due = (datetime.now(timezone.utc) + timedelta(hours={hours})).isoformat()
save_jobs([job | {{"next_run_at": due}} for job in load_jobs()])
"""


def test_a_killed_gateway_rings_once_recovers_in_reply_and_a_quick_restart_gives_nothing(make_gateway, telegram):
    gateway, chat = make_gateway(), telegram.chat
    gateway.run_python(THIRTY_JOBS)
    gateway.start()

    def watching(after):
        # The machine's own disk is no part of this.
        env = telegram.env | {"HERMES_BRIDGE_ALERTS_AFTER": after, "HERMES_EXPORTER_DISABLED": "disk"}
        return start_bridge("run", "--home", gateway.home, "--period", "0.5", env=env)

    def screen_shows(text):
        bridge.wait_for(lambda: chat.pinned and text in chat.pinned.text, text, timeout=120)

    def ticks(count):
        edits = telegram.methods.count("editMessageText")
        bridge.wait_for(lambda: telegram.methods.count("editMessageText") >= edits + count, "more ticks")

    with watching(after="3s") as bridge:
        screen_shows("🟢")
        gateway.kill()
        gateway.run_python(MOVE_NEXT_RUNS.format(hours=-1))
        screen_shows("caused by it")
        bridge.wait_for(lambda: chat.unpinned, "the alert")
        ticks(8)
        [alert] = chat.unpinned
        assert alert.top_line.startswith("🔴 Gateway is down") and not alert.silent

        gateway.run_python(MOVE_NEXT_RUNS.format(hours=1))
        gateway.start()
        bridge.wait_for(lambda: len(chat.unpinned) > 1, "the recovery")
        screen_shows("🟢")
        ticks(8)
        assert bridge.stop() == 0
    assert len(chat.unpinned) == 2, [each.text for each in chat.unpinned]
    recovery = chat.unpinned[1]
    assert recovery.text.startswith("✅") and "Gateway" in recovery.text
    assert (recovery.silent, recovery.reply_to) == (True, alert.id)

    with watching(after="4m") as bridge:
        screen_shows("🟢")
        gateway.kill()
        screen_shows("Gateway is down")
        gateway.start()
        screen_shows("🟢")
        ticks(3)
    assert len(chat.unpinned) == 2


def test_a_crash_rings_after_three_stops_on_purpose(make_gateway, telegram):
    gateway, chat = make_gateway(), telegram.chat
    gateway.start()
    env = telegram.env | {"HERMES_BRIDGE_ALERTS_AFTER": "1s", "HERMES_EXPORTER_DISABLED": "disk"}
    with start_bridge("run", "--home", gateway.home, "--period", "0.5", env=env) as bridge:
        bridge.wait_for(lambda: chat.pinned and "🟢" in chat.pinned.text, "a healthy gateway", timeout=120)
        for action in (gateway.stop, gateway.start) * 3 + (gateway.kill,):
            told = len(chat.unpinned)
            action()
            bridge.wait_for(lambda told=told: len(chat.unpinned) > told, f"word of the {action.__name__}", timeout=120)
    *planned, crash = chat.unpinned
    assert [each.text[0] for each in planned] == ["🔴", "✅"] * 3, [each.text for each in planned]
    assert all("stopped" in each.top_line and "errors.log" not in each.text for each in planned[::2])
    assert crash.top_line == "🔴 Gateway is down (killed)" and not crash.silent
