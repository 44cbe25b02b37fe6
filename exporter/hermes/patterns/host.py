"""What Hermes logs about its platforms, its config, its cron jobs and `state.db`."""

from exporter.hermes.patterns.pattern import FOREIGN, V19, V22, Pattern

PLATFORM_LEFT_OUT = (
    Pattern(r"No adapter available for {platform:\w+$}"),
    Pattern(r"No adapter for '{platform:\w+}'"),
    Pattern(r"{platform:\w+} is enabled but no profile (default or secondary) provided a bot credential"),
)

CONFIG_REFUSED = (
    Pattern("Failed to process config.yaml — falling back to .env"),
    Pattern("Your settings file ({}) has a formatting error", V22),
)

CRON_SKILL_SKIPPED = (
    Pattern("Cron job '{job}': skill not found, skipping", V19),
    Pattern("Cron job '{job}': skill '{}' returned invalid JSON, skipping", V19),
    Pattern("Cron job '{job}': bundle '{}' could not load any skills", V19),
)
CRON_SLOT_SKIPPED = (
    Pattern("Job '{job}' missed its scheduled time ("),
    Pattern("Job '{job}' already running — skipping"),
)
# Not logged, but written in the prompt that a run's output file quotes.
CRON_PREAMBLE = Pattern("[IMPORTANT: You are running as a scheduled cron job.")
CRON_SKILL_NOTICE = Pattern("[IMPORTANT: The following skill(s) were listed for this job but could not be found")
CRON_BUNDLE_NOTICE = Pattern("Skills missing (skipped): ")
CRON_SCRIPT_ERROR = Pattern("Script Error")
CRON_SCRIPT_OUTPUT = Pattern("Script Output")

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
