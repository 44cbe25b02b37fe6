"""Turns the exporter's metrics into one pinned message and alerts.

The supported interface is the `hermes-bridge` command, its settings, routes and JSON output.
Every module of this package is private and may change in any release.
"""

__all__: list[str] = []
