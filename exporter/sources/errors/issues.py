"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import UPDATE, warning
from exporter.probes.gateway import NO_GATEWAY

ERRORS_REPEATING = warning(
    "errors_repeating",
    "An error keeps repeating",
    rule="One gateway logged the same error, by logger and exception class, 10 times in 15 minutes and over at least "
    "2, "
    "or for an hour with no gap over 6 minutes, and no other issue explains it. It ends after 30 quiet minutes. One "
    "that has come at about that rate for a week is only a detail.",
    cost="A part of Hermes fails again and again, in a way that the monitor has no name for.",
    hint="Send `/restart`. If it goes on, `hermes-bridge why` shows the error.",
    recovery="Error has stopped or is now routine",
    subject="logger",
    under=(*NO_GATEWAY, "file_unreadable", "config_invalid", "database_unwritable"),
    follows=(UPDATE,),
)
