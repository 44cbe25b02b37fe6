"""Reads a Hermes home from outside and serves it as Prometheus metrics.

The supported interface is the `hermes-exporter` command, its settings, routes and metrics.
Every module of this package is private and may change in any release.
"""

__all__ = ["__version__"]
__version__ = "0.3.0"
