"""The sources. Each module or package here that defines `SOURCE` is one."""

import importlib
import pkgutil
from functools import cache

from exporter.sdk.source import Source


@cache
def all_sources() -> tuple[Source, ...]:
    modules = (importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
    return tuple(module.SOURCE for module in modules if hasattr(module, "SOURCE"))
