"""The order in which Hermes tries Claude logins. It changed twice, so the installed code is read if it can be."""

import re
from contextlib import suppress
from enum import Enum

from exporter.base.errors import Unknown
from exporter.probes.version import hermes_version, installed_code
from exporter.probes.version.number import order
from exporter.sdk.source import Context

_FILES = ("anthropic_credentials.py", "anthropic_adapter.py")
_RESOLVER = re.compile(rb"^def resolve_anthropic_token\(.*?(?=^def |\Z)", re.MULTILINE | re.DOTALL)
_REMARKS = re.compile(rb'""".*?"""|#[^\n]*', re.DOTALL)


class Place(Enum):
    """By the name under which Hermes' resolver looks there."""

    API_KEY = b"ANTHROPIC_API_KEY"
    POOL = b"_resolve_anthropic_pool_token"
    CLAUDE_CODE = b"_resolve_claude_code_token_from_credentials"


def claude_order(context: Context) -> tuple[Place, ...]:
    if code := installed_code(context):
        for file in _FILES:
            with suppress(Unknown):
                if found := context.files.parse(code.folder / "agent" / file, _order_in):
                    return found
    version = hermes_version(context)
    if version and order(version.number) < (0, 20, 1):
        return Place.CLAUDE_CODE, Place.POOL, Place.API_KEY
    if version and order(version.number) <= (0, 21, 0):
        return Place.API_KEY, Place.CLAUDE_CODE, Place.POOL
    return tuple(Place)


def _order_in(source: bytes) -> tuple[Place, ...]:
    resolver = _RESOLVER.search(source)
    code = _REMARKS.sub(b"", resolver[0]) if resolver else b""
    is_known = all(place.value in code for place in Place)
    return tuple(sorted(Place, key=lambda place: code.index(place.value))) if is_known else ()
