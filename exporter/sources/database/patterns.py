"""What Hermes logs about `state.db`."""

from exporter.hermes.logpattern import FOREIGN, V22, Pattern, Phrase

DATABASE_REPAIRED = (Pattern("state.db FTS indexes rebuilt"), Pattern("state.db schema repaired"))
DATABASE_WAL_DELETED = (Phrase("deleted state.db-wal", V22),)
DATABASE_CORRUPT = (
    Phrase("database disk image is malformed", FOREIGN),
    Phrase("malformed database schema", FOREIGN),
    Phrase("file is not a database", FOREIGN),
    Phrase("reported structural corruption", V22),
    Pattern("state.db FAILED integrity check", V22),
)
DATABASE_WRITE_FAILED = (Pattern("Session DB append_message failed: "), Pattern("Session DB transcript append failed"))
DATABASE_NOT_OPENED = (Pattern("SQLite session store not available: "),)
DATABASE_LOCKED = (Phrase("database is locked", FOREIGN), Phrase("database table is locked", FOREIGN))
