"""Whether Hermes can use its config and open its files."""

import os
from collections.abc import Iterator
from contextlib import suppress

from exporter.base.errors import Unknown
from exporter.hermes.config import CONFIG_FILE
from exporter.hermes.logpattern import FOREIGN, Phrase
from exporter.model.metrics import Measure
from exporter.model.verdicts import TIMEZONE_INFO
from exporter.probes.causes.diagnose import FAULTS
from exporter.sdk.source import Context, Finding, Source, Symptoms, unknown_part
from exporter.sources.config.access import Stat, read_access
from exporter.sources.config.changes import MODEL, SECTION_CHANGED, read_changes
from exporter.sources.config.issues import CONFIG_INVALID, FILE_UNREADABLE
from exporter.sources.config.validity import REFUSALS, VALID, config_issue


def read(context: Context, stat: Stat = os.stat) -> Iterator[Finding]:
    yield from read_access(context, stat)
    with suppress(Unknown):
        yield TIMEZONE_INFO(1, zone=str(context.hermes_zone or ""))
    try:
        issue = config_issue(context)
    except Unknown as error:
        yield from unknown_part(str(error))
        return
    yield VALID(issue is None)
    if issue:
        yield issue
    yield from read_changes(context)


_MEASURES = (
    Measure("model", MODEL, is_kept=False),
    Measure("config_changed", SECTION_CHANGED, is_kept=False),
)
SOURCE = Source(
    "config",
    read,
    title="Config",
    rank=110,
    watches=(REFUSALS, FAULTS),
    stores=(CONFIG_FILE,),
    measures=_MEASURES,
    symptoms={
        (FILE_UNREADABLE,): Symptoms(exceptions="PermissionError", texts=(Phrase("Permission denied", FOREIGN),)),
        (CONFIG_INVALID,): Symptoms(exceptions=r".*yaml\."),
    },
)
