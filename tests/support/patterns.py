"""The log patterns, by the module that holds them."""

import importlib
import pkgutil

from exporter.hermes import patterns
from exporter.hermes.patterns.pattern import Pattern


def _patterns_in(value):
    if isinstance(value, Pattern):
        return [value]
    parts = [*value, *value.values()] if isinstance(value, dict) else value
    return [found for part in parts for found in _patterns_in(part)] if isinstance(parts, list | tuple | set) else []


def _of(name):
    declared = vars(importlib.import_module(f"{patterns.__name__}.{name}"))
    return list(dict.fromkeys(_patterns_in([value for key, value in declared.items() if not key.startswith("__")])))


PATTERNS = {module.name: found for module in pkgutil.iter_modules(patterns.__path__) if (found := _of(module.name))}
