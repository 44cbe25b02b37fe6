"""The one-shot watchdog, for a timer or another agent."""
