"""The metrics that are on no panel and in no rule: details that only the screen words."""

from exporter.model import verdicts
from exporter.probes.providers import failures
from exporter.sources import backup, drift, memory, release, replies, usage
from exporter.sources.gateway import platforms
from exporter.sources.limits import account
from exporter.sources.memory import provider
from exporter.sources.providers import gemini
from exporter.sources.telegram import adapter, log

SCREEN_DETAIL = (
    *(account.WINDOW, usage.BEGAN),
    *(adapter.GENERATION, adapter.LAST_UPDATE, log.LAST_SEND_ERROR, log.RECENT_SEND_ERRORS),
    *(backup.INFO, backup.LAST_RUN, backup.OWN, backup.SIZE, backup.VERIFIED),
    *(drift.ACCEPTED, drift.BY_SECTION, drift.CHECKED, drift.INFO, drift.TOTAL),
    *(failures.LAST_FAILURE, failures.RECENT, gemini.LAST_REFUSAL, gemini.MARKED, gemini.PAUSED_UNTIL),
    *(memory.APPROVAL, memory.ENTRIES, memory.LARGEST_ENTRY, memory.LAST_WRITE, memory.OLDEST_PENDING),
    *(memory.PROJECTED, provider.PROVIDER_ERRORS),
    *(platforms.PLATFORM_INFO, replies.LAST_DELIVERED),
    *(release.CHECKED, release.PUBLISHED),
    *(verdicts.SCRAPE_TIME, verdicts.STATE_PROBLEM),
    *(verdicts.PROFILE_READABLE, verdicts.SOURCE_GAP, verdicts.SOURCE_MISSING),
)
