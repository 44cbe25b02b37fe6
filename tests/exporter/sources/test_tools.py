from dataclasses import replace
from datetime import UTC, datetime

import pytest

from bridge.demo.scenes import set_stage
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.sdk.stage import PID, START_TICKS, UPTIME
from tests.support.homes import STORES_NOW as NOW
from tests.support.scraping import Watch, scrape_stage

PARKED = "MCP server 'notes' failed initial connection after 3 attempts, parking until a reconnect is requested: no"
LOST = "MCP server 'notes' failed after 5 reconnection attempts, parking; will self-probe every 300s until it recovers"
REGISTERED = "MCP server 'notes' (stdio): registered 2 tool(s): a, b"
DOWN = {("mcp_down", "notes")}


@pytest.fixture
def stage(tmp_path):
    return set_stage(tmp_path, NOW)


def inform(stage, seconds_ago, text):
    with (stage.home / "logs/agent.log").open("a") as log:
        log.write(f"{stage.iso(seconds_ago)[:19].replace('T', ' ')},000 INFO tools.any: {text}\n")


def issues(stage):
    return scrape_stage(stage).issues("tools")


@pytest.mark.parametrize(
    ("said", "reason"),
    [
        ("' failed initial OAuth authentication, not retrying automatically: 401", "login refused"),
        (
            "' failed initial authentication, parking until credentials change (state: connecting → parked)",
            "login refused",
        ),
        ("' failed initial connection with a permanent error (state: connecting → parked): x", "cannot connect"),
        ("' hit a permanent error, parking without retries; will self-probe every 300s", "connection lost"),
        ("': 5 consecutive reconnects without a healthy session (rapid-drop budget exhausted)", "connection lost"),
    ],
)
def test_a_server_is_down_for_its_first_reason_until_it_revives(stage, said, reason):
    stage.log(HOUR, f"MCP server 'notes{said}")
    stage.log(HOUR - 1, "Failed to connect to MCP server 'notes' (command=npx): no")
    seen = scrape_stage(stage)
    assert (seen.issue("mcp_down", "notes").reason, seen.value("hermes_mcp_server_up")) == (reason, 0)
    stage.log(MINUTE, "MCP server 'notes': revived — session healthy again after parking")
    seen = scrape_stage(stage)
    assert (seen.issues(), seen.value("hermes_mcp_server_up")) == (set(), 1)


def test_a_retry_is_no_failure(stage):
    stage.log(HOUR, "MCP server 'notes' initial connection failed (attempt 1/3), retrying in 1s: no")
    stage.log(HOUR, "MCP server 'notes' connection lost (attempt 1/5), reconnecting in 1s: no")
    assert issues(stage) == set()


@pytest.mark.parametrize("later", [{"notes": {"enabled": False}}, {"notes": {"enabled": " Off"}}, None])
def test_a_server_that_is_disabled_or_removed_is_not_down(stage, later):
    stage.config["mcp_servers"] = {"notes": {"command": "notes"}}
    stage.log(HOUR, PARKED)
    assert issues(stage) == DOWN
    stage.config["mcp_servers"] = later
    assert issues(stage) == set()


def test_a_parked_server_outlasts_the_log_and_our_restart_but_not_the_gateway(stage, tmp_path):
    stage.log(HOUR, PARKED)
    watch = Watch(stage.home, now=NOW, processes=stage.processes, log_timezone="UTC", state_dir=str(tmp_path / "ours"))
    assert watch.scrape().issues("tools") == DOWN
    (stage.home / "logs/errors.log").write_text("")
    watch = watch.restarted()
    assert watch.scrape().issues("tools") == DOWN
    del stage.processes.by_pid[PID]
    assert watch.scrape().issues("tools") == DOWN  # a dead gateway has brought nothing back
    stage.processes.add(PID, START_TICKS, NOW - 30)
    stage.write("state/gateway.heartbeat", {"pid": PID, "updated_at": stage.iso(1), "start_time": NOW - 25})
    assert watch.scrape().issues("tools") == set()
    watch.close()


@pytest.mark.parametrize(("logged_after", "expected"), [(-0.5, set()), (0.5, set()), (0.9, DOWN)])
def test_the_last_words_of_the_gateway_before_are_not_this_ones(stage, logged_after, expected):
    staged = stage.processes.by_pid[PID]
    staged.process = replace(staged.process, started_at=NOW - HOUR, early_by=0.8)
    stage.write("state/gateway.heartbeat", {"pid": PID, "updated_at": stage.iso(1), "start_time": NOW - HOUR + 5})
    stamp = datetime.fromtimestamp(NOW - HOUR + logged_after, UTC).strftime("%Y-%m-%d %H:%M:%S,%f")[:23]
    (stage.home / "logs/errors.log").write_text(f"{stamp} WARNING tools.mcp_tool: {PARKED}\n")
    assert issues(stage) == expected


def test_a_reconnection_that_logs_no_failure_has_worked(stage):
    stage.log(HOUR, LOST)
    inform(stage, MINUTE, "MCP server 'notes': attempting revival from parked state (self-probe)")
    assert issues(stage) == DOWN
    stage.clock.advance(3 * MINUTE)
    assert issues(stage) == set()
    stage.log(0, LOST)
    assert issues(stage) == DOWN


def test_the_probes_of_a_replaced_connection_say_nothing_of_the_new_one(stage):
    stage.log(HOUR, PARKED)
    inform(stage, 50 * MINUTE, REGISTERED)
    inform(stage, 20 * MINUTE, "MCP server 'notes': attempting revival after initial connection failures (self-probe)")
    stage.log(20 * MINUTE - 8, PARKED)
    assert issues(stage) == set()
    inform(stage, 70, "MCP server 'notes': reconnecting (OAuth recovery or manual refresh)")
    inform(stage, 65, "MCP server 'notes': attempting revival after initial connection failures (self-probe)")
    stage.log(MINUTE, PARKED)
    assert issues(stage) == DOWN


def test_a_server_that_the_start_never_named_was_not_loaded(stage):
    stage.config["mcp_servers"] = {"notes": {"command": "notes"}}
    seen = scrape_stage(stage)
    assert seen.issues() == set() and "no word of 1 in the logs" in seen.screen
    inform(stage, UPTIME - 5, "Starting Hermes Gateway...")
    stage.clock.advance(max(0, (stage.home / "config.yaml").stat().st_mtime - NOW) + DAY)
    assert scrape_stage(stage).issue("mcp_down").reason == "not loaded"


@pytest.mark.parametrize(
    ("said", "reason"),
    [
        ("Failed to load plugin 'weather': No module named 'x'", ""),
        ("Failed to parse C:\\Hermes\\plugins\\weather\\plugin.yaml: bad", "bad plugin.yaml"),
        ("Agent Plugin 'weather' disabled: bad", ""),
        ("Skipping unreadable plugin directory /srv/plugins/weather: [Errno 13]: '/srv/x'", "unreadable"),
        ("Refusing to load plugin 'weather' — removed from the Hermes plugin catalog", "withdrawn"),
        ("Failed to load user provider plugin weather: bad", ""),
        ("Context engine 'weather' not found — falling back to built-in compressor", "not found"),
    ],
)
def test_a_plugin_fails_only_in_the_gateway_that_says_so(stage, said, reason):
    stage.config["plugins"] = {"enabled": ["weather"]}
    stage.log(UPTIME + 5, said)
    assert issues(stage) == set()
    stage.log(UPTIME - 1, said)
    assert scrape_stage(stage).issue("plugin_failed", "weather").reason == reason


@pytest.mark.parametrize("plugins", [{"enabled": ["removed"]}, {"enabled": ["weather"], "disabled": ["weather"]}])
def test_a_plugin_that_the_owner_does_not_want_is_no_loss(stage, plugins):
    stage.config["plugins"] = plugins
    stage.write("plugins/weather/plugin.yaml", "name: weather")
    stage.log(HOUR, "Failed to load plugin 'weather': no")
    assert issues(stage) == set()


def test_a_plugin_that_ships_with_hermes_is_wanted_until_it_is_disabled(stage):
    stage.config["plugins"] = {"enabled": ["another"]}
    stage.log(HOUR, "Failed to load plugin 'web-exa': no")
    assert issues(stage) == {("plugin_failed", "web-exa")}
    stage.config["plugins"]["disabled"] = ["web/exa"]
    assert issues(stage) == set()


@pytest.mark.parametrize(
    ("said", "feature"),
    [
        ("Invalid model.context_length in config.yaml: '256K' — must be a plain integer", "some settings"),
        ("Invalid model.context_length in config.yaml: '2K' — must be. Falling back to auto.", "some settings"),
        ("Invalid context_length for model 'a.b' in custom_providers: 'x' — no. Falling back to a", "some settings"),
        ("Skipping secondary profile 'work' due to port-binding config error: no", "other profiles"),
        ("[whatsapp_cloud] WHATSAPP_CLOUD_APP_SECRET is not set — incoming webhook POSTs", "receiving messages"),
        ("kanban notifier: cannot load config (no); disabled", "Kanban notices"),
        ("Docker: skipping credential mount — source not found: /a", "terminal folders"),
        ("Configured tirith path '/a' not found; scanning disabled", "command scanning"),
        ("Ignoring secret source 'vault': built against secret-source API v2", "secret managers"),
    ],
)
def test_what_is_said_once_and_stays_lost_is_an_issue_at_once(stage, said, feature):
    stage.log(HOUR, said)
    assert issues(stage) == {("feature_failing", feature)}


def test_in_another_container_plugins_fail_before_the_start_that_the_heartbeat_names(stage):
    stage.config["plugins"] = {"enabled": ["old", "new"]}
    stage.log(UPTIME + 100, "Failed to load plugin 'old': no")
    inform(stage, UPTIME + 90, "Starting Hermes Gateway...")
    stage.log(UPTIME + 60, "Failed to load plugin 'new': no")
    inform(stage, UPTIME - 1, "Starting Hermes Gateway...")
    stage.runner().close()
    watch = Watch(stage.home, now=NOW, log_timezone="UTC")
    assert watch.scrape().issues("tools") == {("plugin_failed", "new")}
    watch.close()


def test_a_feature_fails_on_two_occasions_in_a_row_and_until_it_works(stage):
    for seconds in (3 * HOUR, 3 * HOUR - 5, 3 * HOUR - 10):
        inform(stage, seconds, "Voice transcription failed for /tmp/a.ogg: no key")
    seen = scrape_stage(stage)
    assert seen.issues() == set() and "A failure in voice messages 3h ago" in seen.screen
    inform(stage, 2 * HOUR, "Voice transcription failed for /tmp/b.ogg: no key")
    assert issues(stage) == {("feature_failing", "voice messages")}
    inform(stage, HOUR, "Transcribed c.ogg via Groq API (whisper, 12 chars)")
    inform(stage, MINUTE, "Voice transcription failed for /tmp/d.ogg: silence")
    assert issues(stage) == set()


@pytest.mark.parametrize(
    ("said", "level"),
    [
        ("[Telegram] Failed to send media (.pdf): too big", "INFO"),
        ("Transcription error: x", "warning"),
    ],
)
def test_where_no_success_is_logged_it_takes_three_failures_in_an_hour(stage, said, level):
    stage.config["logging"] = {"level": level}
    for minutes in (90, 40, 20):
        stage.log(minutes * MINUTE, said)
    assert issues(stage) == set()
    stage.log(MINUTE, said)
    assert [kind for kind, _ in issues(stage)] == ["feature_failing"]


@pytest.mark.parametrize(
    "said",
    [
        "Tool terminal returned error (0.02s): Tool web_search returned error (1s)",
        "Tool web_extract returned error (1.00s): 404",
        "check_fn check_read_terminal_requirements returned False; dependent tools will be unavailable this turn",
        "Supervised task hosted_room_worker died 5 times in rapid succession (each within 300s of restart)",
        "Plugin 'probe' registered unknown hook 'no_such_hook' (valid: a, b)",
        "Failed to parse /srv/hermes/config.yaml: bad",
        "Docker: skipping cache mount — source is not a directory: /a",
    ],
)
def test_what_a_healthy_gateway_warns_of_raises_nothing(stage, said):
    for minutes in (30, 20, 10, 5):
        stage.log(minutes * MINUTE, said)
    assert issues(stage) == set()


@pytest.mark.parametrize(
    ("said", "feature"),
    [
        ("Error analyzing image: Connection error.", "seeing images"),
        ("Error analyzing image: Client error '404 Not Found' for url 'http://a.test/a.png'", None),
        ("Error analyzing image: blocked: unsafe or private URL", None),
    ],
)
def test_a_service_that_refuses_fails_and_one_that_is_asked_for_the_impossible_does_not(stage, said, feature):
    for minutes in (9, 6, 3):
        stage.log(minutes * MINUTE, said)
    assert issues(stage) == ({("feature_failing", feature)} if feature else set())
