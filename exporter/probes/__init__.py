"""Readings that several sources need, so that no source imports another."""
