"""Alerts. A look goes `observation`, `step`, `notifications`, `message`: all pure. The daemon's outbox sends."""
