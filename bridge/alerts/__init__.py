"""Alerts. A tick goes `sighting`, `step`, `news`, `message`: all pure. `bridge.lane` does the sending."""
