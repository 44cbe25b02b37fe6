"""Features that keep failing, or that Hermes has left out."""

from collections.abc import Iterator

from exporter.base.clock import DAY, HOUR
from exporter.model.metrics import gauge
from exporter.sdk.source import Context, Finding
from exporter.sources.tools.issues import FEATURE_FAILING
from exporter.sources.tools.patterns.features import FEATURES
from exporter.sources.tools.run import Run
from exporter.sources.tools.signs import FEATURE

LEFT_OUT = "left out"
_IN_A_ROW, _OFTEN = (2, DAY), (3, HOUR)

LAST_FAILURE = gauge(
    "feature_last_failure_timestamp_seconds",
    "When the feature last failed, if it has not worked since.",
    "feature",
    detail=True,
)


def read_features(context: Context, run: Run) -> Iterator[Finding]:
    trails = run.of(FEATURE)
    for feature in FEATURES:
        if (trail := trails.get(feature.name)) is None or not (trail.off_at or trail.failures):
            continue
        name = feature.name
        yield LAST_FAILURE(max([trail.off_at, *trail.failures]), feature=name)
        logs_success = feature.worked and context.config.text("logging.level", "INFO").upper() in ("INFO", "DEBUG")
        enough, window = _IN_A_ROW if logs_success else _OFTEN
        recent = [time for time in trail.failures if context.now - time < window]
        if trail.off_at:
            yield FEATURE_FAILING(name, name=name, reason=LEFT_OUT, since=trail.off_at)
        elif len(recent) >= enough:
            yield FEATURE_FAILING(name, name=name, since=recent[0])
