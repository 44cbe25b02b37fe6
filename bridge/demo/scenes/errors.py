from bridge.demo.stage import Stage
from exporter.base.clock import MINUTE
from exporter.sources import errors

_ERROR = """Refresh failed
Traceback (most recent call last):
  File "gateway/channel_directory.py", line 88, in build
KeyError: 'channels'"""


def _repeating(stage: Stage) -> None:
    for minutes in range(12, 0, -1):
        stage.log(minutes * MINUTE, _ERROR, "gateway.channel_directory", "ERROR")


SCENES = {errors.REPEATING: _repeating}
