"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import warning

CHECK_FAILED = warning(
    "check_failed",
    "Your check fails",
    rule="One of `exporter.checks` failed twice in a row. The reason says how.",
    cost="Something that you said Hermes depends on has failed twice in a row.",
    hint="If it is the model's server, send /model to use another. Its URL or command is in `exporter.checks`.",
    recovery="Your check no longer fails",
    subject="name",
)
