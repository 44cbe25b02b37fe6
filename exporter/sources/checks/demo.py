from exporter.sdk.background import answer_key
from exporter.sdk.stage import Stage
from exporter.sources.checks import TRY, Result
from exporter.sources.checks.issues import CHECK_FAILED

_NAME, _URL = "ollama", "http://127.0.0.1:11434/api/tags"


def populate(stage: Stage) -> None:
    stage.settings["checks"] = {_NAME: {"url": _URL}}
    _tried(stage, Result(0.012))


def _tried(stage: Stage, result: Result) -> None:
    stage.answer(TRY, result, key=answer_key((_NAME, _URL)), seconds_ago=25)


SCENES = {CHECK_FAILED: lambda stage: _tried(stage, Result(0.004, "HTTP 503", 3))}
