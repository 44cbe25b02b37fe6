"""The issue kinds, for parametrising tests. Kinds are declared as the sources load."""

from exporter.model.issues import KINDS
from exporter.sources import all_sources

_SOURCES = {source.name for source in all_sources()}

EVERY_KIND = sorted(set(KINDS) - {"source_unknown"})
KINDS_OF_SOURCES = [name for name in EVERY_KIND if KINDS[name].source in _SOURCES]
