"""Running one source once, whatever it does."""

import logging
import time
from dataclasses import dataclass, field
from functools import cached_property

from exporter.base.errors import SchemaMissing, Unknown, Unsupported
from exporter.base.files import stat_file
from exporter.base.inputs import Inputs, recorded
from exporter.model.exposition import Batch, batched
from exporter.model.issues import SOURCE_CRASHED, Issue
from exporter.model.metrics import Sample
from exporter.model.verdicts import SourceState
from exporter.sdk.source import Context, KeepFiring, PartlyRead, Pending, Source, Store, Unchecked

log = logging.getLogger(__name__)


@dataclass
class Reading:
    state: SourceState = SourceState.OK
    reason: str = ""
    samples: list[Sample] = field(default_factory=list)
    issues: list[Issue] = field(default_factory=list)
    keep_firing: list[Issue] = field(default_factory=list)
    unchecked: list[Unchecked] = field(default_factory=list)
    stores: list[Store] | None = None
    """`None` if the source did not get through, so that one which is not listed may still be there."""
    is_pending: bool = False
    schema_missing: bool = False
    crash: Issue | None = None
    seconds: float | None = None
    inputs: Inputs = field(default_factory=dict)
    taken_at: float = 0

    @cached_property
    def batch(self) -> Batch:
        return batched(self.samples)


def unread(reason: str) -> Reading:
    return Reading(SourceState.UNKNOWN, reason, unchecked=[Unchecked("")])


def take_reading(source: Source, context: Context) -> Reading:
    started = time.perf_counter()
    with recorded() as inputs:
        reading = _read(source, context)
    reading.seconds, reading.inputs, reading.taken_at = time.perf_counter() - started, inputs, context.now
    return reading


def _read(source: Source, context: Context) -> Reading:
    try:
        stores = [Store(path) for path in source.stores if stat_file(context.path / path)]
        reading = _gather(source, context, stores)
    except Unknown as error:
        reading = unread(str(error))
    except Unsupported as error:
        reading = Reading(
            SourceState.UNSUPPORTED, str(error), stores=stores, schema_missing=isinstance(error, SchemaMissing)
        )
    except OSError as error:
        reading = unread("permission denied" if isinstance(error, PermissionError) else "read failed")
    except Exception as error:
        log.debug("the %s source crashed", source.name, exc_info=True)
        reading = unread("crashed")
        reading.crash = SOURCE_CRASHED(name=source.name, reason=type(error).__name__)
    return reading


def _gather(source: Source, context: Context, stores: list[Store]) -> Reading:
    reading = Reading(stores=stores)
    for finding in source.read(context):
        if isinstance(finding, Sample):
            if finding.value is not None:
                reading.samples.append(finding)
        elif isinstance(finding, Issue):
            reading.issues.append(finding)
        elif isinstance(finding, KeepFiring):
            reading.keep_firing.append(finding.issue)
        elif isinstance(finding, Unchecked):
            reading.unchecked.append(finding)
        elif isinstance(finding, Pending):
            reading.is_pending = True
        elif isinstance(finding, Store):
            stores.append(finding)
        elif isinstance(finding, PartlyRead) and reading.state is not SourceState.UNKNOWN:
            reading.state, reading.reason = finding.state, finding.reason
    return reading
