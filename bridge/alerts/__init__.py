"""Alerts. A look goes `step`, `notifications`, `routing`, `message`: all pure. The daemon's outbox sends."""
