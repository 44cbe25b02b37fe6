"""The cron jobs and their runs."""
