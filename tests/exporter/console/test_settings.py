import os
from datetime import time
from pathlib import Path

import pytest

from bridge.channels.telegram.settings import TelegramSettings
from bridge.settings import Settings, load_settings
from exporter.base.errors import SetupError
from exporter.base.logs import redact
from exporter.console.settings import default_file
from exporter.probes.cron.known import CronSettings
from exporter.settings.typed import Typed

CLEAN = """\
# Einstellungen für Hermes
timezone: Europe/Berlin
exporter:
  offline: true
  cron:
    labels:
      012345670123: Überblick
bridge:
  period: 90s
  telegram:
    chat_id: -1001234
"""


@pytest.fixture
def load(tmp_path):
    def load_text(content, environment=None, **flags):
        file = tmp_path / "config.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        typed = {key.replace("__", "."): Typed(value, "a flag") for key, value in flags.items()}
        return load_settings(file, environment or {}, typed)

    return load_text


def test_no_file_is_needed_and_an_empty_one_changes_nothing(load):
    assert load_settings(None, {}, {}) == load("") == load("exporter:\nbridge: ~\n") == Settings()


def test_the_file_in_the_users_config_folder_is_found(user_home):
    assert default_file().is_relative_to(user_home)
    default_file().parent.mkdir(parents=True)
    default_file().write_text("bridge: {period: 2m}")
    assert load_settings(None, {}, {}).bridge.period == 120


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "  \n") + "\n\n",
        CLEAN.replace("  ", "\u00a0\u00a0"),
        CLEAN.replace("true", "YES"),
        CLEAN.replace("true", "'on'"),
        CLEAN.replace("90s", "90"),
        CLEAN.replace("90s", '"90"'),
        CLEAN.replace("90s", "1.5m"),
        CLEAN.replace("90s", "1 Min 30 s"),
        CLEAN.replace("90s", "1M30S"),
        CLEAN.replace("90s", "1.5 MIN"),
        CLEAN.replace("chat_id", "Chat-ID"),
        CLEAN.replace("-1001234", '"-1001234"'),
        CLEAN.replace("Europe/Berlin", "europe/berlin"),
        f"---\nversion: 1\n{CLEAN}...\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(load, saved):
    settings = load(saved)
    assert settings == load(CLEAN)
    assert (settings.bridge.period, settings.bridge.of(TelegramSettings).chat_id) == (90, "-1001234")


@pytest.mark.parametrize(
    ("section", "key", "typed"),
    [
        ("disk", "low_gb", "5 GB"),
        ("disk", "low_percent", "5%"),
        *(("budget", "daily_usd", x) for x in ("$5", "5$", "5 USD", "$5 USD")),
    ],
)
def test_a_number_may_carry_the_unit_of_its_key(load, section, key, typed):
    assert load(f"exporter: {{{section}: {{{key}: {typed}}}}}") == load(f"exporter: {{{section}: {{{key}: 5}}}}")


def test_a_secret_setting_is_kept_out_of_errors_and_the_log(load):
    with pytest.raises(SetupError) as refusal:
        load("exporter: {drift: {command: check --pass 'open-sesame}}")
    load("exporter: {drift: {command: [check, /srv/open-sesame-please]}}")
    assert "sesame" not in str(refusal.value) and redact("check /srv/open-sesame-please") == "check ***"


@pytest.mark.parametrize(
    "typed",
    [
        "checks: {site: {command: curl -u 'me:open-sesame}}",
        "limits: {sources: [{url: 'http://127.0.0.1', key_env: open-sesame}]}",
    ],
)
def test_a_refused_value_that_may_hold_a_password_is_not_repeated(load, typed):
    with pytest.raises(SetupError, match="must be") as refusal:
        load(f"exporter: {{{typed}}}")
    assert "sesame" not in str(refusal.value)


@pytest.mark.parametrize("zone", ["Mars/Olympus", "europe/berlin", "Berlin", ":/no/such/file", "PST"])
def test_a_machine_zone_that_would_silently_be_utc_is_refused(load, zone):
    with pytest.raises(SetupError, match=r"TZ is .* does not know"):
        load("", {"TZ": zone})
    assert load("timezone: UTC", {"TZ": zone})


@pytest.mark.parametrize("zone", ["", "UTC", ":Europe/Berlin", "CET-1CEST,M3.5.0,M10.5.0/3", "<+03>-3"])
def test_a_machine_zone_that_the_c_library_reads_passes(load, zone):
    assert load("", {"TZ": zone}) == Settings()


def test_job_ids_that_look_like_numbers_stay_as_typed(load):
    labels = load("exporter: {cron: {labels: {012345670123: a, 1234e5678901: no}}}").exporter.of(CronSettings).labels
    assert labels == {"012345670123": "a", "1234e5678901": "no"}


def test_flags_beat_the_environment_which_beats_the_file(load):
    text, environment = "bridge: {period: 10}", {"HERMES_BRIDGE_PERIOD": "20"}
    assert load(text, {"HERMES_BRIDGE_PERIOD": ""}).bridge.period == 10
    assert load(text, environment).bridge.period == 20
    assert load(text, environment, bridge__period="30").bridge.period == 30


def test_naming_an_exporter_beats_a_prometheus_in_the_file(load):
    bridge = load("bridge: {prometheus: {url: 'http://p'}}", bridge__exporters="http://e").bridge
    assert (bridge.prometheus.url, [each.url for each in bridge.exporters]) == (None, ["http://e"])


def test_a_misspelt_variable_gets_a_warning_and_a_foreign_one_does_not(load, caplog):
    names = (
        "HERMES_BRIDGE_TELEGRAM_CHATID",
        "HERMES_BRIDGE_HEARTBEAT",
        "HERMES_BRIDGE_SERVICE_HOST",
        "HERMES_BRIDGE_TELEGRAM_TOKEN",
    )
    load("", dict.fromkeys(names, "1"))
    assert [message.rpartition(" ")[2] for message in caplog.messages] == [
        "HERMES_BRIDGE_HEARTBEAT_URL?",
        "HERMES_BRIDGE_TELEGRAM_CHAT_ID?",
    ]


def test_the_environment_takes_lists_and_maps(load):
    environment = {"HERMES_EXPORTER_DISABLED": "disk, Memory", "HERMES_EXPORTER_SEVERITY": "{cron_failed: info}"}
    exporter = load("", environment).exporter
    assert (exporter.disabled, exporter.severity) == (("disk", "memory"), {"cron_failed": "info"})


def test_paths_start_from_the_users_home_or_the_files_folder(load, tmp_path):
    exporter = load("exporter: {home: ~/agent, token_file: secrets/token}").exporter
    assert (exporter.home, exporter.token_file) == (Path.home() / "agent", tmp_path / "secrets/token")


@pytest.mark.parametrize("typed", ["22:00-07:00", "22-7", "10pm to 7 AM", "22.00 – 07.00"])
def test_quiet_hours_as_people_write_them(load, typed):
    window = load(f"bridge:\n alerts:\n  quiet_hours: {typed}").bridge.alerts.quiet_hours
    assert [window.covers(time(hour)) for hour in (21, 22, 3, 7)] == [False, True, True, False]


BOMB = "a: &a [1,1,1,1,1,1,1,1,1]\n" + "".join(
    f"{b}: &{b} [{f'*{a},' * 9}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)
)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bridge:\n  perod: 5", "line 2: unknown key `bridge.perod`; did you mean `period`?"),
        ("chat_id: 5", "did you mean `bridge.telegram.chat_id`?"),
        ("bridge:\n  period: 5\n  period: 6", "line 3: `period` is repeated"),
        ("bridge:\n  period: 5\n  Period: 6", "line 3: `bridge.period` is repeated"),
        ("bridge:\n\tperiod: 5", "line 2"),
        ("timezone: UTC\nbridge: [\n", "starts on line 2|line 3"),
        ("bridge: {history: {keep: 400}}", "`bridge.history.keep` must be at least 1d"),
        ("bridge: {period: 0.1}", "`bridge.period` must be at least 0.2s"),
        ("bridge: {period: '1,5m'}", "must be a duration"),
        ("bridge: {period: .nan}", "must be a duration"),
        ("exporter: {budget: {daily_usd: '1,000'}}", "no thousands separator"),
        ("exporter: {disk: {low_gb: 10%}}", "`exporter.disk.low_gb` must be in GB"),
        ("exporter: {disk: {low_gb: 500 MB}}", "must be in GB"),
        ("exporter: {disk: {low_percent: $10}}", "must be in percent"),
        ("exporter: {budget: {daily_usd: 5%}}", "must be in USD"),
        ("exporter: {usage: {runaway_tokens: 5 usd}}", "must be in tokens"),
        (
            "exporter: {backup: {max_age: 1M}}",
            "`exporter.backup.max_age` must be a duration in s, m (minutes), h, d or w",
        ),
        ("exporter: {backup: {max_age: 1M 2d}}", "must be a duration"),
        ("exporter: {backup: {max_age: 1mo}}", "must be a duration"),
        ("exporter: {offline: maybe}", "must be yes or no, not `maybe`"),
        ("exporter: {listen: 'localhost:99999'}", "must be HOST:PORT"),
        ("timezone: Mars/Olympus", "must be a time zone"),
        ("exporter: {disabled: [corn]}", "did you mean `cron`?"),
        ("exporter: {severity: {cron_faild: info}}", "did you mean `cron_failed`?"),
        ("exporter: {disabled: [disk], required: [disk]}", "in both"),
        ("exporter: {limits: {sources: ['http://192.0.2.1/x']}}", "on loopback"),
        ("exporter: {limits: {sources: [{url: 'http://localhost', key_env: X_BOT_TOKEN}]}}", "no bot token"),
        ("exporter: {limits: {sources: [{timeout: 5}]}}", "url` is missing"),
        ("exporter: {telegram: {quiet_min: 3h, quiet_max: 2h}}", "quiet_min` is above `quiet_max`"),
        ("bridge: 5", "`bridge` must hold `key: value` lines"),
        ("version: 2\nnew_key: 1", "upgrade hermes-exporter"),
        ("a: \x07", "line 1: a control character"),
        (CLEAN.encode("cp1252"), "is not UTF-8 or UTF-16"),
        pytest.param("#" * (2**20 + 1), "over the 1 MB limit", id="size"),
        pytest.param("[" * 100_000, "over the nesting limit of 100", id="nesting"),
        pytest.param(BOMB, "aliases expanded", id="alias bomb"),
        ("a: &a [*a]", "over the nesting limit of 100"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(load, text, message):
    with pytest.raises(SetupError) as refusal:
        load(text)
    assert any(part in str(refusal.value) for part in message.split("|")) and "\n" not in str(refusal.value)


def test_a_token_typed_in_the_wrong_place_is_not_echoed(load):
    token = "123456789:" + "Ab3" * 12
    with pytest.raises(SetupError) as refusal:
        load(f"bridge: {{telegram: {{chat_id: '{token}'}}}}")
    assert token not in str(refusal.value)


def test_a_fifo_or_a_missing_file_is_refused_without_hanging(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    for name, cause in (("fifo", "not a regular file"), ("absent", "does not exist")):
        with pytest.raises(SetupError, match=cause):
            load_settings(tmp_path / name, {}, {})
