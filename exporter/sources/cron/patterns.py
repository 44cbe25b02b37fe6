"""What Hermes writes about its jobs."""

from exporter.hermes.logpattern import V19, Pattern

CRON_SKILL_SKIPPED = (
    Pattern("Cron job '{job}': skill not found, skipping", V19),
    Pattern("Cron job '{job}': skill '{}' returned invalid JSON, skipping", V19),
    Pattern("Cron job '{job}': bundle '{}' could not load any skills", V19),
)
CRON_SLOT_SKIPPED = (
    Pattern("Job '{job}' missed its scheduled time ("),
    Pattern("Job '{job}' already running — skipping"),
)
CRON_DELIVERED = (Pattern("Job '{job}': delivered to "),)
"""It names the job by its id."""
# Not logged, but written in the prompt that a run's output file quotes.
CRON_PREAMBLE = Pattern("[IMPORTANT: You are running as a scheduled cron job.")
CRON_SKILL_NOTICE = Pattern("[IMPORTANT: The following skill(s) were listed for this job but could not be found")
CRON_BUNDLE_NOTICE = Pattern("Skills missing (skipped): ")
CRON_SCRIPT_ERROR = Pattern("Script Error")
CRON_SCRIPT_OUTPUT = Pattern("Script Output")
