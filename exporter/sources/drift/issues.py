"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import ANY_SECTION, warning

CONFIG_DRIFT = warning(
    "config_drift",
    "Config has changed",
    rule="A key of `config.yaml` differs from the baseline.",
    cost="Someone, an update or the agent itself changed `config.yaml` since it was last accepted.",
    hint="Tell the agent: “Show me what was last changed in config.yaml”. "
    "If the change is wanted, run `hermes-exporter baseline`, or update your own check.",
    recovery="Config is the accepted one again",
    follows=(ANY_SECTION,),
)
