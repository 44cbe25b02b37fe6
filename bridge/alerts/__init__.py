"""Alerts. A tick goes `observation`, `step`, `news`, `message`: all pure. `bridge.outbox` does the sending."""
