"""The subcommands of `hermes-bridge`. Each module here defines `command`."""
