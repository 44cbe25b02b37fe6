"""The log patterns, by the module that holds them."""

import importlib
import pkgutil

import exporter
from exporter.hermes.logpattern import Pattern
from exporter.sources import all_sources


def _patterns_in(value):
    if isinstance(value, Pattern):
        return [value]
    parts = [*value, *value.values()] if isinstance(value, dict) else value
    return [found for part in parts for found in _patterns_in(part)] if isinstance(parts, list | tuple | set) else []


def _of(name):
    declared = vars(importlib.import_module(name))
    return list(dict.fromkeys(_patterns_in([value for key, value in declared.items() if not key.startswith("__")])))


_MODULES = [each.name for each in pkgutil.walk_packages(exporter.__path__, "exporter.") if ".patterns" in each.name]
PATTERNS = {name: found for name in (*_MODULES, "exporter.hermes.logquotes") if (found := _of(name))}
PATTERNS["symptoms"] = _patterns_in([source.symptoms for source in all_sources()])
