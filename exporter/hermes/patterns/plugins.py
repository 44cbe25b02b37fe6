"""Plugins that do not load."""

from exporter.hermes.patterns.pattern import Pattern

FAILED = Pattern("Failed to load plugin '{name}': ")
