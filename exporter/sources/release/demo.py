from exporter.base.clock import HOUR, MINUTE
from exporter.sdk.stage import Stage
from exporter.sources.release import RELEASES
from exporter.sources.release.github import Releases


def populate(stage: Stage) -> None:
    releases = Releases("0.23.0", stage.now - 3 * HOUR, ("0.23.0", "0.22.3", "0.22.2", "0.22.1"))
    stage.answer(RELEASES, releases, seconds_ago=4 * MINUTE)
