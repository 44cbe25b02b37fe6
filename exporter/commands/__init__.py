"""The subcommands of `hermes-exporter`. Each module here defines `command`."""
