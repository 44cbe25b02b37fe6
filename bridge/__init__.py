"""Turns the exporter's metrics into one pinned message and alerts.

The supported interface is the `hermes-bridge` command, its settings, routes and JSON output.
Every module of this package is private and may change in any release.
"""

import sys

__all__: list[str] = []

# httpx loads its own command line, and 4 MB with it, wherever `rich` happens to be installed.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
