from exporter.base.clock import MINUTE
from exporter.sdk.stage import Stage
from exporter.sources.errors.issues import ERRORS_REPEATING

_ERROR = """Refresh failed
Traceback (most recent call last):
  File "gateway/channel_directory.py", line 88, in build
KeyError: 'channels'"""


def _repeating(stage: Stage) -> None:
    for minutes in range(12, 0, -1):
        stage.log(minutes * MINUTE, _ERROR, "gateway.channel_directory", "ERROR")


SCENES = {ERRORS_REPEATING: _repeating}
