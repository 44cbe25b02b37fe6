"""Alerts that Alertmanager hands to the bridge."""
