import os
from dataclasses import replace
from functools import partial

from exporter.sdk.stage import Stage
from exporter.sources import config
from exporter.sources.config.issues import CONFIG_INVALID, FILE_UNREADABLE


def _misspelt_zone(stage: Stage) -> None:
    stage.config["timezone"] = "Europe/Berln"


def _after_sudo(path: str) -> os.stat_result:
    """A demo may not give a file away."""
    mode, user = (0o600, 0) if path.endswith("jobs.json") else (0o700, 1000)
    return os.stat_result((mode, 0, 0, 1, user, user, 0, 0, 0, 0))


def _taken_by_root(stage: Stage) -> None:
    stage.extra_sources.append(replace(config.SOURCE, read=partial(config.read, stat=_after_sudo)))


SCENES = {CONFIG_INVALID: _misspelt_zone, FILE_UNREADABLE: _taken_by_root}
