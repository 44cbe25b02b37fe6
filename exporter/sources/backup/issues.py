"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import warning

BACKUP_FAILED = warning(
    "backup_failed",
    "Backup failed",
    rule="The status file says that the last run, or its integrity check, failed.",
    cost="What the agent has learnt since the last good backup exists only once.",
    hint="Tell the agent: “Run my backup job and show me its output”.",
    recovery="Backup no longer fails",
)
BACKUP_STALE = warning(
    "backup_stale",
    "Backup is overdue",
    rule="The last run or newest archive is older than `backup.max_age`, or the directory has none.",
    cost="The backup job has stopped running, or no longer finishes.",
    hint="Tell the agent: “Run my backup job, and check why its timer did not”. "
    "If it is meant to run less often, raise `backup.max_age`.",
    recovery="Backup is no longer overdue",
    by_age=True,
)
BACKUP_UNREADABLE = warning(
    "backup_unreadable",
    "Backup status is unreadable",
    rule="The status file or directory is set, but cannot be read.",
    cost="The monitor cannot tell whether there is any backup.",
    hint="Tell the agent: “Show me what my backup job last wrote”. "
    "Then check `backup.status_file` or `backup.directory`.",
    recovery="Backup status can be read again",
)
