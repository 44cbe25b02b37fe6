"""No log text, prompt or user id reaches a metric, the screen, an alert, our log or our files."""

import re
from contextlib import closing
from string import Formatter

import pytest

from bridge.demo.scenes import all_scenes, set_stage
from exporter.sdk.stage import Stage
from tests.support.alerting import NOON, Bench
from tests.support.patterns import PATTERNS
from tests.support.scraping import Watch

TEXT, USER = "private_words", "424217"  # harmless to look at, so that no masking of secrets hides a leak
_VALUES = dict.fromkeys(
    ("name", "platform", "provider", "model", "failed", "job", "tool"), "telegram"
)  # names may show
_VALUES |= {"user": USER, "chat": USER, "key": f"agent:main:telegram:dm:{USER}"}
_TRACEBACK = (
    f'\nTraceback (most recent call last):\n  File "{TEXT}.py", line 1\n    {TEXT}\nKeyError: x\n{TEXT}: {USER}'
)


def line_for(pattern):
    """With a canary in every place that can hold one."""
    line = ""
    for literal, name, shape, _ in Formatter().parse(pattern.text):
        values = [_VALUES.get("platform" if literal == "[" else name, TEXT), "1", *(shape or "").split("|"), ""]
        fitting = (value for value in values if re.fullmatch(shape or ".*", value))
        line += literal + ("" if name is None else next(fitting, TEXT))
    return f"{line} {TEXT} {USER}"


def leaks(stage, caplog):
    caplog.set_level("DEBUG")
    stage.runner().close()
    ours = stage.folder / "ours"
    settings = stage.settings | {"state_dir": str(ours)}
    with closing(Watch(stage.home, clock=stage.clock, processes=stage.processes, **settings)) as watch:
        seen = watch.scrape()
    assert "source_crashed" not in {kind for kind, _ in seen.issues()}, seen
    alerts = [alert.text for alert in Bench().ticks(5, seen.installation)]
    stored = [file.read_text() for file in ours.rglob("*.json")]
    lines = "\n".join([seen.text, seen.screen, *alerts, *stored, caplog.text]).splitlines()
    return seen, [line for line in lines if TEXT in line or re.search(rf"(?<![\d.]){USER}(?!\d)", line)]


@pytest.mark.parametrize("subject", PATTERNS)
def test_nothing_of_a_known_log_line_leaks(tmp_path, caplog, subject):
    stage = set_stage(tmp_path, NOON)
    stage.config["memory"] = {"provider": "telegram"}
    stage.write(".env", f"TELEGRAM_HOME_CHANNEL={USER}\n")
    lines = [line_for(pattern) for pattern in PATTERNS[subject]]
    for minutes in range(12, 0, -1):
        for number, line in enumerate(lines):
            stage.log(60 * minutes - number % 60, line + _TRACEBACK, "gateway.run", "ERROR")
    stage.write("logs/agent.log", (stage.home / "logs/errors.log").read_text())
    seen, leaked = leaks(stage, caplog)
    assert seen.value("hermes_errors_recent_by_logger") or seen.issues()
    assert not leaked, "\n".join(leaked)


@pytest.mark.slow
@pytest.mark.parametrize("scene", all_scenes())
def test_nothing_that_a_scene_logs_or_writes_leaks(tmp_path, caplog, monkeypatch, scene):
    log = Stage.log
    monkeypatch.setattr(
        Stage, "log", lambda stage, age, text, *more, **named: log(stage, age, f"{text} {TEXT} {USER}", *more, **named)
    )
    stage = set_stage(tmp_path, NOON, scene)
    for file in [*stage.home.glob("cron/output/*/*"), *stage.home.glob("memories/*"), *stage.home.glob("logs/*.log")]:
        with file.open("a") as stream:
            stream.write(f"{TEXT} {USER}\n")
    assert leaks(stage, caplog)[1] == []
