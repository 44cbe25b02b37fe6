"""Whether every tool works, and delegated work comes back."""

import pytest

from bridge.demo.scenes import set_stage
from exporter.base.clock import DAY, HOUR, MINUTE
from exporter.sources.tools.demo import delegate
from tests.support.homes import STORES_NOW as NOW
from tests.support.scraping import Watch, scrape_stage

BROKEN = '{"success": false, "error": "PRIVATE: 401 Unauthorized"}'
FAILING = {("tool_failing", "novel")}


@pytest.fixture
def stage(tmp_path):
    return set_stage(tmp_path, NOW)


def turn(stage, ago, *results, tool="novel", session="s1"):
    """One call for each result; `None` is one that works."""
    begins = f"conversation turn: session={session} model=m provider=p platform=cli history=0 msg='PRIVATE'"
    stage.log(ago, begins, "agent.turn_context", "INFO", session)
    for result in results:
        if result is None:
            stage.log(ago, f"tool {tool} completed (0.25s, 9 chars)", "agent.tool_executor", "INFO", session)
        else:
            stage.log(ago, f"Tool {tool} returned error (1.50s): {result}", "agent.tool_executor", "WARNING", session)


def three_turns(stage, result=BROKEN, ago=MINUTE, **options):
    for earlier in (2, 1, 0):
        turn(stage, ago + earlier, result, result, **options)


def issues(stage):
    seen = scrape_stage(stage)
    assert "PRIVATE" not in seen.text + seen.screen
    return seen.issues("tools")


@pytest.mark.parametrize(
    ("turns", "fires"),
    [("xx xx xx", True), ("ox x xxxx", True), ("xx xx x", False), ("xxxx xxxx", False), ("xx xox xxx", False)],
)
def test_it_takes_six_failures_in_a_row_over_three_turns(stage, turns, fires):
    for number, calls in enumerate(turns.split()):
        turn(stage, 9 - number, *(BROKEN if call == "x" else None for call in calls))
    assert issues(stage) == (FAILING if fires else set())


# As the engines logged them, or as their source words them.
OWN_FAULTS = {
    "terminal": '{"output": "", "exit_code": -1, "error": "Failed to execute command: Docker is not available"}',
    "web_search": '{\n  "success": false,\n  "error": "Could not reach SearXNG at http://h: [Errno 101] no route"\n}',
    "web_extract": '{"success": false, "error": "SearXNG is a search-only backend and cannot extract URL content."}',
    "browser_navigate": '{"success": false, "error": "npm error code EAI_AGAIN\\nnpm error syscall getaddrinfo',
    "browser_click": '{"success": false, "error": "agent-browser CLI not found. Install it with npm"}',
    "execute_code": '{"status": "error", "error": "[Errno 2] No such file or directory: \'python\'"}',
    "mcp__notes__find": '{"error": "MCP call failed: McpError: Session not found"}',
    "image_generate": '{"error": "An API key is required"}',
    "send_message": """{"error": "Both 'target' and 'message' are required when action='send'"}""",
    "vision_analyze": '{"success": false, "error": "Error analyzing image: Error code: 401 - no"}',
    "mcp__shop__list": '{"error": "TypeError: Cannot read properties of undefined"}',
    "novel": "Error executing tool 'novel': KeyError",
}
NOT_ITS_FAULT = [
    '{"output": "", "exit_code": 1, "error": null}',
    '{"output": "bash: nosuchcmd: command not found", "exit_code": 127, "error": null}',
    '{"output": "[Command timed out after 1s]", "exit_code": 124, "error": null}',
    '{"output": "a long listing that the log cuts off before the exit co',
    '{"output": "", "exit_code": -1, "error": "BLOCKED: User denied this command.", "status": "blocked"}',
    '{"output": "", "exit_code": -1, "error": "", "status": "pending_approval"}',
    '{"status": "error", "output": "Traceback", "exit_code": 1}',
    '{"content": "", "total_lines": 0, "is_binary": false, "error": "File not found: /nope"}',
    '{"total_count": 0, "error": "Path not found: /nope"}',
    '{"success": false, "error": "Could not find a match for old_string in the file"}',
    '{"bytes_written": 0, "error": "Failed to write file: bash: /proc/x: No such file or directory"}',
    '{"success": false, "error": "Skill \'nope\' not found.", "available_skills": []}',
    '{"success": false, "error": "No entry matched \'zz\'."}',
    '{"status": "not_found", "error": "No process with ID x"}',
    '{\n  "success": false,\n  "error": "Job with ID or name \'x\' not found."\n}',
    '{"success": false, "error": "page.goto: net::ERR_NAME_NOT_RESOLVED at https://a.test/"}',
    '{\n  "results": [\n    {\n      "url": "https://a.test",\n      "error": "404 Not Found"',
    '{"success": false, "error": "No results found"}',
    '{"success": true, "tests": {"failed": 0}}',
    '{"success": false, "error": "Error analyzing image: image file not found: \'/absent.png\'"}',
    '{"success": false, "error": "Error analyzing image: Client error \'404 Not Found\' for url \'http://a.test\'"}',
    '{"error": "Tool execution cancelled by user interrupt"}',
]


@pytest.mark.parametrize("tool", OWN_FAULTS)
def test_a_tool_of_any_name_can_fail(stage, tool):
    three_turns(stage, OWN_FAULTS[tool], tool=tool)
    assert issues(stage) == {("tool_failing", tool)}


def test_the_worlds_failures_and_the_owners_refusals_are_not_the_tools(stage):
    for number, result in enumerate(NOT_ITS_FAULT):
        three_turns(stage, result, HOUR - 10 * number, tool=f"tool_{number}")
    assert [NOT_ITS_FAULT[int(tool[5:])] for _, tool in issues(stage)] == []


@pytest.mark.parametrize(("then", "stands"), [(None, False), (NOT_ITS_FAULT[0], False), (NOT_ITS_FAULT[-1], True)])
def test_only_a_call_that_ran_ends_it(stage, then, stands):
    three_turns(stage)
    turn(stage, 5, then)
    assert issues(stage) == (FAILING if stands else set())


def test_the_streak_and_the_counters_outlast_a_rotated_log_and_a_restart(stage, tmp_path):
    stage.runner().close()
    watch = Watch(stage.home, clock=stage.clock, log_timezone="UTC", state_dir=str(tmp_path / "ours"))
    turn(stage, 50, None, NOT_ITS_FAULT[0], BROKEN, BROKEN)
    turn(stage, 40, BROKEN, BROKEN)
    assert watch.scrape().issues("tools") == set()
    watch = watch.restarted()
    assert watch.scrape().value("hermes_tool_results_total", tool="novel") == 6
    (stage.home / "logs/agent.log").unlink()
    turn(stage, 30, BROKEN, BROKEN)
    watch = watch.restarted()
    seen = watch.scrape()
    assert "Tool keeps failing: novel (6 calls in a row)" in seen.screen
    counts = {row.label("outcome"): row.value for row in seen.rows("hermes_tool_results_total", tool="novel")}
    assert counts == {"ok": 1, "refused": 1, "failed": 6}
    assert seen.value("hermes_tool_seconds_total", tool="novel") == 10.75
    watch.close()


@pytest.mark.parametrize(("ago", "stands"), [(3 * DAY - HOUR, True), (3 * DAY, False)])
def test_it_ends_after_three_days_with_no_call(stage, ago, stands):
    three_turns(stage, ago=ago)
    assert issues(stage) == (FAILING if stands else set())


@pytest.mark.parametrize(("apart", "fires"), [(5 * MINUTE, True), (HOUR, False)])
def test_where_no_success_is_logged_the_six_must_come_within_an_hour(stage, apart, fires):
    stage.config["logging"] = {"level": "warning"}
    for number in range(6, 0, -1):
        stage.log(number * apart, f"Tool novel returned error (1s): {BROKEN}", "agent.tool_executor", session="s1")
    seen = scrape_stage(stage)
    assert (seen.issues("tools"), seen.value("hermes_tool_results_total")) == (FAILING if fires else set(), None)


def test_the_tools_of_a_server_that_is_down_fold_under_it(tmp_path):
    stage = set_stage(tmp_path, NOW, "mcp_down")
    three_turns(stage, tool="mcp__notes__find")
    three_turns(stage, ago=30)
    screen = scrape_stage(stage).screen
    assert "- Tool keeps failing: novel" in screen and "notes (connection lost) +1 caused by" in screen


@pytest.mark.parametrize(
    ("delegations", "stuck"),
    [
        ([(HOUR, 31 * MINUTE)], 1),
        ([(3 * HOUR, 29 * MINUTE)], 0),
        ([(HOUR, HOUR, "completed")], 0),
        pytest.param([(2 * HOUR, 2 * HOUR), (HOUR, MINUTE)], 1, id="a later one works"),
    ],
)
def test_a_delegation_is_stuck_after_half_an_hour_with_no_work_in_its_child(stage, delegations, stuck):
    for delegation in delegations:
        delegate(stage, *delegation)
    seen = scrape_stage(stage)
    assert (seen.value("hermes_delegations_stuck"), len(seen.issues("tools"))) == (stuck, stuck)
