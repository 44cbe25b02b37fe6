"""What Hermes logs about `state.db`."""

from exporter.hermes.logpattern import FOREIGN, V22, Pattern

DATABASE_REPAIRED = (Pattern("{}state.db FTS indexes rebuilt"), Pattern("{}state.db schema repaired"))
DATABASE_WAL_DELETED = (Pattern("{}deleted state.db-wal", V22),)
DATABASE_CORRUPT = (
    Pattern("{}database disk image is malformed", FOREIGN),
    Pattern("{}malformed database schema", FOREIGN),
    Pattern("{}file is not a database", FOREIGN),
    Pattern("{}reported structural corruption", V22),
    Pattern("state.db FAILED integrity check", V22),
)
DATABASE_WRITE_FAILED = (Pattern("Session DB append_message failed: "), Pattern("Session DB transcript append failed"))
DATABASE_NOT_OPENED = (Pattern("SQLite session store not available: "),)
DATABASE_LOCKED = (Pattern("{}database is locked", FOREIGN), Pattern("{}database table is locked", FOREIGN))
