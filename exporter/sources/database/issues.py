"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import UPDATE, critical, warning

DATABASE_CORRUPT = critical(
    "database_corrupt",
    "Database is corrupt",
    rule="The exporter's own read of `state.db` met damage, or this gateway logged damage and no repair.",
    cost="Sessions may no longer be saved or found, and each further write can add to the damage.",
    hint="Send nothing more to the agent, since each message can do more damage. "
    "Run `hermes gateway stop`, copy `state.db` aside, then run `hermes sessions repair` or restore a backup.",
    recovery="Database shows no more damage",
    follows=(UPDATE,),
)
DATABASE_WAL_DELETED = critical(
    "database_wal_deleted",
    "Database log was deleted while in use",
    rule="The gateway still writes to a `state.db-wal` that was deleted.",
    cost="The gateway writes to a file that nothing else can see, so new sessions may be lost when it stops.",
    hint="Send `/restart`. If it comes back, end every other Hermes process first, and find what deleted "
    "`state.db-wal`.",
    recovery="Deleted database log is no longer in use",
    remedies=("restart",),
)
DATABASE_LOCKED = warning(
    "database_locked",
    "Database is locked",
    rule="Hermes logged 3 lock errors within 10 minutes.",
    cost="Hermes cannot save in time: replies are slow, and messages can go missing from sessions.",
    hint="Send /restart. If it goes on, find what holds `state.db` with `lsof`, such as a backup, and end it.",
    recovery="Database is no longer locked",
    under=("database_corrupt",),
    remedies=("restart",),
)
DATABASE_UNWRITABLE = warning(
    "database_unwritable",
    "Chats are not being saved",
    rule="This gateway could not open `state.db`, or failed twice to save a message, and none was saved since.",
    cost="Hermes answers, but cannot write to `state.db`, so it forgets what is said at its next restart.",
    hint="Send /restart. If it goes on, check the disk and the owner of `state.db`, and run `hermes doctor`.",
    recovery="Saving chats no longer fails",
    under=("file_unreadable", "database_corrupt", "database_locked", "disk_low"),
    follows=(UPDATE,),
)
DATABASE_WAL_LARGE = warning(
    "database_wal_large",
    "Database log is large",
    rule="`state.db-wal` has reached `database.wal_large_mb`.",
    cost="Something keeps Hermes from folding the log into the database. Reads slow down and the disk fills.",
    hint="Send /restart, or run `hermes gateway restart`. End any long reader. Never delete `state.db-wal`.",
    recovery="Database log is small again",
    remedies=("restart",),
)
