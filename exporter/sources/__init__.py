"""The sources. Each module or package here that defines `SOURCE` is one."""

import pkgutil
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from exporter.model.issues import KINDS
from exporter.sdk.source import Source


@cache
def all_sources() -> tuple[Source, ...]:
    """In the order of the message."""
    found = {each.name: import_module(f"{__name__}.{each.name}").SOURCE for each in pkgutil.iter_modules(__path__)}
    for name, source in found.items():
        if source.name != name:
            raise LookupError(f"the source in `{name}` calls itself `{source.name}`; give both one name")
    for kind in KINDS.values():
        if absent := set(kind.under) - KINDS.keys():
            raise LookupError(f"`{kind.name}` names the cause `{min(absent)}`, which no source declares")
    return tuple(sorted(found.values(), key=lambda source: (source.rank, source.name)))


@cache
def declared(part: str, name: str) -> dict[str, Any]:
    """By source, what it defines as `name` in its module `part`, such as `screen`, or else in its main file."""
    found = {}
    for source in all_sources():
        module = import_module(f"{__name__}.{source.name}")
        if hasattr(module, "__path__") and find_spec(f"{module.__name__}.{part}"):
            module = import_module(f"{module.__name__}.{part}")
        if hasattr(module, name):
            found[source.name] = getattr(module, name)
    return found
