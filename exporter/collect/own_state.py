"""What the exporter says of itself: in each scrape, and in its log when something changes."""

import logging
from collections.abc import Iterator, Sequence

from exporter import __version__
from exporter.base.clean import clean
from exporter.base.state_folder import StateFolder
from exporter.collect.reading import Reading
from exporter.model.metrics import Sample
from exporter.model.verdicts import BUILD_INFO, SCRAPE_TIME, SETTINGS_PROBLEM, STATE_PROBLEM, SourceState

log = logging.getLogger(__name__)


class OwnState:
    def __init__(self, folder: StateFolder) -> None:
        self.settings_problems: Sequence[tuple[str, str]] = ()
        """Why the settings in use are not those of the file, and for which key."""
        self._folder = folder
        self._logged: dict[tuple[str, str], str] = {}
        self._unmatched: set[str] = set()

    def samples(self, unmatched: Sequence[str], now: float) -> Iterator[Sample]:
        """`unmatched` are the keys of `severity` that match nothing."""
        yield BUILD_INFO(1, version=__version__)
        for key in set(unmatched) - self._unmatched:
            log.warning("`exporter.severity` has a subject that matches nothing known: %s", clean(key, 200))
        self._unmatched = set(unmatched)
        for problem, key in (*self.settings_problems, *(("unmatched", key) for key in unmatched)):
            yield SETTINGS_PROBLEM(1, problem=problem, key=key)
        for file, problem in self._folder.problems().items():
            yield STATE_PROBLEM(1, file=file, problem=problem)
        yield SCRAPE_TIME(now)  # last, so that a reader can tell a whole scrape from one that was cut off

    def log_change(self, profile: str, source: str, reading: Reading) -> None:
        trouble = reading.reason if reading.state is SourceState.UNKNOWN else ""
        if reading.crash:
            trouble = f"{reading.crash.reason}, a bug of ours; --log-level debug shows where"
        if trouble != self._logged.get((profile, source), ""):
            log.info("%s of %s: %s", source, profile, f"unknown ({trouble})" if trouble else reading.state)
            self._logged[profile, source] = trouble
