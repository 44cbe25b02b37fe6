"""Changing a settings file as people save it."""

import os
import signal

import pytest

from bridge.channels.apprise import ChannelSettings
from bridge.channels.telegram.settings import TelegramSettings
from bridge.settings import Settings, load_settings
from exporter.base.errors import SetupError
from exporter.service.draft import Draft
from tests.support.tools import ROOT

MINE = """\
# My monitor

timezone: Europe/Berlin   # home
exporter:
  # The shop's
  cron: {labels: {012345670123: Stock}}
  budget:
    daily_usd: 5  # for now

# What is sent
bridge:
  alerts:
    quiet_hours: 22:00-07:00
    enabled: yes
  channels:
    - name: mail  # at work
      url_file: "mail #1.url"
# The end
"""
CHANNEL = {"name": "ntfy", "url_file": "ntfy.url"}


def changed(tmp_path, saved):
    (file := tmp_path / "config.yaml").write_bytes(saved)
    draft = Draft(file, Settings)
    draft.set("exporter.budget.daily_usd", "7")
    draft.set("bridge.report.daily", "18:00")
    draft.set("bridge.telegram.use_hermes_bot", True)
    draft.append("bridge.channels", CHANNEL)
    assert draft.write()
    settings = load_settings(file, {}, {})
    assert (
        settings.bridge.of(TelegramSettings).use_hermes_bot
        and settings.bridge.listed(ChannelSettings)[-1].name == "ntfy"
    )
    assert (
        Draft(file, Settings).get("exporter.budget.daily_usd"),
        Draft(file, Settings).get("bridge.report.daily"),
    ) == ("7", "18:00")
    return file.read_bytes().decode()


def lost(before, after):
    rows = iter(after.splitlines())
    return [row for row in before.splitlines() if "daily_usd" not in row and row not in rows]


@pytest.mark.parametrize(
    "text",
    [
        MINE,
        MINE.rstrip(),
        MINE.replace("  ", "    ").replace("- name", "-   name"),
        MINE.replace("    - ", "  - ").replace("      url", "    url"),
        "",
        "\n\n",
        "# Nothing yet\n\n#bridge:\n#  period: 30s\n",
        "# Nothing yet",
        "# Above\n---\n# Below\ntimezone: UTC\n",
        "bridge:\n  # period: 30s\nexporter:\n",
        "Bridge:\n  Look-Every: 5s\n  channels:\n",
        "timezone: UTC  # é 日本 🙂\n",
    ],
)
def test_every_other_line_stays_as_it_is_and_in_its_order(tmp_path, text):
    after = changed(tmp_path, text.encode())
    assert lost(text.strip("\n"), after) == [], after
    assert ("# for now" in after) == ("# for now" in text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_windows_keeps_its_line_ends(tmp_path, encoding):
    plain = changed(tmp_path, MINE.encode())
    assert changed(tmp_path, MINE.replace("\n", "\r\n").encode(encoding)) == plain.replace("\n", "\r\n")


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        "bridge:\n  screen: {  # 30s\n    jobs: yes}\n",
        '{"bridge": {"period": "30s"}}',
        "bridge: {channels: {name: mail, url_file: mail.url}}",
        "bridge:\n\u00a0\u00a0period: 30s\n",
        (ROOT / "tests/formats/settings.v1.yaml").read_text().replace("username: bridge, password_file: password", ""),
    ],
)
def test_other_ways_to_write_it_take_the_change_too(tmp_path, text):
    assert changed(tmp_path, text.encode()).count("30s") == text.count("30s")


def test_a_change_that_would_reach_another_setting_is_refused(tmp_path):
    text = "bridge:\n  telegram: &chat {chat_id: 1}\n  alerts: *chat\n"
    (file := tmp_path / "config.yaml").write_text(text)
    draft = Draft(file, Settings)
    draft.set("bridge.telegram.chat_id", draft.keep_secret("token", "hush") and "2")
    with pytest.raises(SetupError, match="left alone"):
        draft.write()
    assert (file.read_text(), list(tmp_path.iterdir())) == (text, [file])


def test_a_link_stays_a_link_a_file_keeps_its_mode_and_another_secret_is_not_overwritten(tmp_path):
    (real := tmp_path / "dotfile").write_text("")
    real.chmod(0o640)
    (tmp_path / "config.yaml").symlink_to(real)
    (tmp_path / "token").write_text("in use")
    draft = Draft(tmp_path / "config.yaml", Settings)
    draft.set("bridge.telegram.token_file", draft.keep_secret("token", "new"))
    draft.write()
    assert ("token.2" in real.read_text(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert [(tmp_path / name).read_text() for name in ("token", "token.2")] == ["in use", "new\n"]


def test_ctrl_c_in_mid_write_waits_until_all_is_written(tmp_path, monkeypatch):
    draft = Draft(tmp_path / "config.yaml", Settings)
    draft.set("bridge.telegram.token_file", draft.keep_secret("token", "hush"))
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        draft.write()
    assert sorted(file.name for file in tmp_path.iterdir()) == ["config.yaml", "token"]
