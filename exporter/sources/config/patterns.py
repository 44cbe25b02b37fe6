"""What Hermes logs about a config that it cannot use."""

from exporter.hermes.logpattern import V22, Pattern

CONFIG_REFUSED = (
    Pattern("Failed to process config.yaml — falling back to .env"),
    Pattern("Your settings file ({}) has a formatting error", V22),
)
