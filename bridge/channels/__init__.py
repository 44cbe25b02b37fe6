"""Where the screen and alerts go: one folder for each service."""
