"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import warning

DISK_LOW = warning(
    "disk_low",
    "Disk is nearly full",
    rule="Free space is under `disk.low_percent` or `disk.low_gb`. Critical under 200 MB.",
    cost="On a full disk Hermes saves no session, job or memory, and its database can be damaged.",
    hint="Tell the agent: “Show me what fills the disk”. Logs, backups and `cron/output` are the usual causes.",
    recovery="Disk has room again",
)
