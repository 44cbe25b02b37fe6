"""Real exporters over made-up homes, served on loopback.

with served_scene(tmp_path, "cron_failed") as exporter:      # frozen at the present second
    run_bridge("status", "--exporter", exporter.url)
    exporter.close()                                         # now it is a dead target
"""

import contextlib
import time

from bridge.demo.scenes import set_stage
from bridge.settings import settings_from
from exporter.collect.routes import serve


class Served:
    def __init__(self, runner, **settings):
        self._resources = contextlib.ExitStack()
        self._resources.callback(runner.close)
        chosen = settings_from({"exporter": {"listen": "127.0.0.1:0", **settings}}).exporter
        self.address = str(self._resources.enter_context(serve(runner, chosen)).address)
        self.url = f"http://{self.address}/metrics"

    def close(self):
        self._resources.close()


def served_scene(folder, *scenes, **settings):
    return contextlib.closing(Served(set_stage(folder, int(time.time()), *scenes).runner(), **settings))
