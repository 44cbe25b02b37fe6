import pytest

from bridge.demo.scenes import set_stage
from exporter.sdk.stage import UPTIME
from tests.support.gateway_engine import both_engines
from tests.support.homes import STORES_NOW as NOW
from tests.support.homes import copy_home
from tests.support.scraping import scrape_home, scrape_stage

END_OF_THE_RECORDING = 1798175700


@pytest.fixture
def stage(tmp_path):
    return set_stage(tmp_path, NOW)


@pytest.mark.parametrize(("version", "studio"), [("0.19.0", 80), ("0.22.2", 79)])
def test_the_sample_homes_are_counted_as_their_engines_count_them(tmp_path, version, studio):
    seen = scrape_home(copy_home(f"stores-{version}", tmp_path), now=NOW)
    counts = {
        (profile, file): tuple(
            seen.value(f"hermes_memory_{what}", profile, file=file)
            for what in ("used_characters", "limit_characters", "entries")
        )
        for profile in ("default", "studio", "attic")
        for file in ("MEMORY.md", "USER.md")
    }
    assert counts == {
        ("default", "MEMORY.md"): (84, 450, 2),
        ("default", "USER.md"): (33, 1375, 1),
        ("studio", "MEMORY.md"): (studio, 70, 3),
        ("studio", "USER.md"): (0, 1375, 0),
        ("attic", "MEMORY.md"): (0, 2200, 0),
        ("attic", "USER.md"): (0, 1375, 0),
    }
    assert seen.issues("memory") == seen.issues("memory", "studio") == {("memory_over_limit", "MEMORY.md")}
    assert seen.value("hermes_memory_pending_writes", queue="memory") == 2
    assert seen.value("hermes_memory_oldest_pending_write_timestamp_seconds", queue="memory") == NOW - 93600


def test_exactly_full_is_normal_and_waiting_additions_are_said_not_to_fit(stage):
    stage.write("memories/USER.md", "x" * 1375)
    write = {"action": "add", "created_at": NOW - 60, "payload": {"target": "user", "content": "PRIVATE-TEXT"}}
    stage.write("pending/memory/a.json", write)
    seen = scrape_stage(stage)
    assert seen.health == "healthy" and "would not fit" in seen.screen and "PRIVATE" not in seen.text
    assert seen.value("hermes_memory_projected_characters") == 1375 + len("\n§\n") + len("PRIVATE-TEXT")


@pytest.mark.parametrize("limit", [0, -5, None, True, "plenty", [1]])
def test_a_limit_that_is_no_positive_number_is_an_issue(stage, limit):
    stage.config["memory"] = {"user_char_limit": limit}
    seen = scrape_stage(stage)
    assert seen.issues() == {("memory_bad_limit", "USER.md")}
    assert seen.value("hermes_memory_limit_characters", file="USER.md") is None


def test_a_limit_from_an_unset_variable_is_unknown_and_not_the_default(stage):
    stage.config["memory"] = {"user_char_limit": "${USER_LIMIT}"}
    seen = scrape_stage(stage)
    assert (seen.health, seen.value("hermes_memory_limit_characters", file="USER.md")) == ("unknown", None)
    stage.write(".env", "export USER_LIMIT='900'\r\n")
    assert scrape_stage(stage).value("hermes_memory_limit_characters", file="USER.md") == 900


def test_a_notebook_that_is_switched_off_is_not_judged(tmp_path):
    stage = set_stage(tmp_path, NOW, "memory_over_limit")
    stage.config["memory"] = {"memory_enabled": False}
    assert scrape_stage(stage).issues() == set()


@pytest.mark.parametrize(
    ("version", "issues"), [("0.19.0", set()), ("0.22.2", {("memory_provider_unavailable", "honcho")})]
)
def test_an_unusable_provider_shows_where_the_engine_logs_it(tmp_path, version, issues):
    home = copy_home(f"gateway-{version}", tmp_path)
    assert scrape_home(home, now=1798175360, log_timezone="Europe/Berlin").issues("memory") == issues


@pytest.mark.parametrize("version", ["0.19.0", "0.22.2"])
def test_provider_errors_are_counted_for_a_day(tmp_path, version):
    home = copy_home(f"gateway-{version}", tmp_path)
    (home / "extra/errors-gemini-memory.log").replace(home / "logs/errors.log")
    (home / "config.yaml").write_text("memory: {provider: flaky}")
    seen = scrape_home(home, now=END_OF_THE_RECORDING + 600, log_timezone="UTC")
    assert seen.value("hermes_memory_provider_recent_errors", provider="flaky") == 4
    assert seen.issues("memory") == {("memory_provider_errors", "flaky")}
    assert scrape_home(home, now=END_OF_THE_RECORDING + 90000, log_timezone="UTC").issues("memory") == set()


@pytest.mark.parametrize(
    ("provider", "logger", "level", "said", "counts"),
    [
        ("hindsight", "_hermes_user_memory.hindsight__source_1f", "WARNING", "hindsight_recall failed: 500", True),
        ("hindsight", "plugins.memory.hindsight", "WARNING", "Auto-upgrade failed: no uv", False),
        ("hindsight", "plugins.memory.mem0", "WARNING", "Mem0 sync failed: 500", False),
        ("honcho", "plugins.memory.honcho.session", "ERROR", "Honcho flush_all error for x: 500", True),
        ("honcho", "plugins.memory.honcho.session", "WARNING", "Failed to fetch user context from Honcho: 500", True),
        ("honcho", "plugins.memory.honcho.session", "WARNING", "Honcho async write failed, retrying once", False),
        ("supermemory", "plugins.memory.supermemory", "WARNING", "Supermemory: Saving session via shutdown", False),
        ("openviking", "plugins.memory.openviking", "WARNING", "OpenViking sync_turn failed: 500", True),
        ("byterover", "agent.tool_executor", "WARNING", "Tool brv_query returned error (2s): timed out", True),
        ("byterover", "agent.tool_executor", "WARNING", "Tool brv_query returned error (0s): query is required", False),
    ],
)
def test_a_providers_own_words_count_when_something_was_lost(stage, provider, logger, level, said, counts):
    stage.config["memory"] = {"provider": provider}
    stage.log(60, said, logger, level)
    assert scrape_stage(stage).issues() == ({("memory_provider_errors", provider)} if counts else set())


@pytest.mark.parametrize(
    ("provider", "said", "counts"),
    [
        ("hindsight", "Hindsight retain failed: (401)\nReason: Unauthorized", True),
        ("hindsight", "hindsight_recall failed: (401)", True),
        ("hindsight", "Hindsight API at http://a.test reports version None, older than 0.5.0. Falling back", False),
        ("mem0", "Mem0 sync failed: Client error '401 Unauthorized' for url 'http://a.test/memories'", True),
        ("mem0", "Mem0 circuit breaker tripped after 5 consecutive failures. Pausing API calls for 120s.", True),
        ("honcho", "Honcho background session init failed: no", True),
        ("honcho", "Honcho lazy session init failed: no", True),
        ("supermemory", "Supermemory session ingest failed", True),
    ],
)
def test_what_a_real_gateway_logged_when_the_providers_service_refused_it(stage, provider, said, counts):
    stage.config["memory"] = {"provider": provider}
    stage.log(60, said, f"plugins.memory.{provider}")
    assert scrape_stage(stage).issues() == ({("memory_provider_errors", provider)} if counts else set())


@pytest.mark.parametrize(
    ("provider", "tool", "error", "counts"),
    [
        ("mem0", "mem0_search", "Mem0 temporarily unavailable (multiple consecutive failures).", True),
        ("supermemory", "supermemory_search", "Search failed: Error code: 401 - {'error': 'no'}", True),
        ("holographic", "fact_store", "integer overflow", True),
        ("holographic", "fact_store", "content must not be empty", False),
        ("holographic", "fact_store", "invalid literal for int() with base 10: 'abc'", False),
        ("holographic", "fact_store", "reason requires 'entities' list", False),
        ("holographic", "fact_feedback", "Missing required argument: 'fact_id 99 not found'", False),
    ],
)
def test_a_real_providers_failed_call_counts_unless_the_model_made_a_mistake(stage, provider, tool, error, counts):
    stage.config["memory"] = {"provider": provider}
    stage.log(60, f'Tool {tool} returned error (0.00s): {{"error": "{error}"}}', "agent.tool_executor")
    assert scrape_stage(stage).issues() == ({("memory_provider_errors", provider)} if counts else set())


def test_what_an_earlier_gateway_logged_of_the_provider_is_over(stage):
    stage.config["memory"] = {"provider": "honcho"}
    stage.log(UPTIME + 60, "⚠ Memory provider 'honcho' is not installed, so external memory is off")
    assert scrape_stage(stage).issues() == set()


@both_engines
def test_awkward_notebooks_are_counted_as_the_real_engine_counts_them(tmp_path, engine):
    home = tmp_path / "hermes"
    (home / "memories").mkdir(parents=True)
    (home / "config.yaml").write_text("memory: {user_char_limit: 900}")
    (home / "memories/MEMORY.md").write_bytes(
        "\ufeff 👨‍👩‍👧 a § b \r\n§\r\n\r\n§\r\nsame\n§\n same\u00a0\n§\n".encode()
    )
    (home / "memories/USER.md").write_bytes("old\rMac\r§\re\u0301\n§\n§\nx\x1f".encode())
    counted = engine.run_python(
        """
        from hermes_cli.config import load_config
        from tools.memory_tool import MemoryStore
        load_config()
        store = MemoryStore()
        store.load_from_disk()
        print(store._char_count("memory"), store._char_count("user"))
        """,
        home,
    )
    seen = scrape_home(home)
    ours = [seen.value("hermes_memory_used_characters", file=file) for file in ("MEMORY.md", "USER.md")]
    assert ours == [int(count) for count in counted.split()[-2:]]
