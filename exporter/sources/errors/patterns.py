"""Which open issues explain which errors, so that one fault is one alert."""

from exporter.hermes.logpattern import FOREIGN, Pattern, Phrase
from exporter.sources.turns.patterns import API_CRASHES

_MODEL = {"provider_failing", "login_dead", "gemini_daily_limit", "fallback_in_use", "turns_failing"}
_CHAT = {"platform_down", "platform_missing", "reply_lost"}
_TELEGRAM = {"telegram_conflict", "telegram_send_errors", "telegram_no_sends", "telegram_stalled"}
_CRON = {
    "cron_failed",
    "cron_undelivered",
    "cron_blocked",
    "cron_ticks_failing",
    "cron_unscheduled",
    "cron_stuck",
    "cron_halted",
}
_MEMORY = {"memory_provider_errors", "memory_provider_unavailable"}
_FEATURE = {"feature_failing", "tool_failing"}
_DATABASE = {"database_corrupt", "database_locked", "database_wal_deleted", "database_unwritable"}

BY_TEXT = {
    Pattern("Agent error in session "): _MODEL,
    Pattern("[{}] Error handling message: "): _MODEL,
    Pattern("Job '{}' failed: "): _MODEL,
    Pattern("No error handlers are registered", FOREIGN): {"turns_failing"},
    **dict.fromkeys(API_CRASHES, _MODEL),
    Pattern("Fatal {} adapter error"): _CHAT,
    Pattern("✗ {} error: "): _CHAT,
    Pattern("Transcription error: "): _FEATURE,
    Pattern("Vision auto-analysis error: "): _FEATURE,
    Phrase("database is locked", FOREIGN): _DATABASE,
    Phrase("database disk image is malformed", FOREIGN): _DATABASE,
    Phrase("No space left on device", FOREIGN): {"disk_low"},
    Phrase("disk is full", FOREIGN): {"disk_low"},
    Phrase("Too many open files", FOREIGN): {"gateway_descriptors_low"},
    Phrase("Permission denied", FOREIGN): {"file_unreadable"},
    Pattern("Context compression failed after "): {"compression_failing"},
}
BY_LOGGER = {
    r"agent\.(conversation_loop|chat_completion|turn_|codex_|auxiliary_)|run_agent$|root$": _MODEL,
    r"agent\.\w*compress": {"compression_failing", *_MODEL},
    r"agent\.\w*credential": {"login_dead"},
    r".*platform|discord|slack|gateway\.stream_consumer": _CHAT,
    r".*telegram|gateway\.(platforms\.base|stream_consumer)": _CHAT | _TELEGRAM,
    r"cron\.": _CRON,
    r"hermes_state|gateway\.session": _DATABASE,
    r"plugins\.memory|_hermes_user_memory|agent\.memory": _MEMORY,
    r"tools\.registry|model_tools|agent\.tool_executor": {"tool_failing"},
    r"tools\.mcp|mcp\.": {"mcp_down", "tool_failing"},
    r"tools\.(terminal|environments|transcription|tts|vision|web_|x_search|image_gen|video_gen|browser)": _FEATURE,
    r"tools\.(homeassistant|checkpoint|async_deleg)|gateway\.platforms\.(base|web)": _FEATURE,
    r"plugins\.(web|image_gen|video_gen)": _FEATURE,
    r"tools\.(tts|vision)": _MODEL,
}
"""Regular expressions for the start of its name, as are the next."""
BY_EXCEPTION = {
    r"sqlite3\.": _DATABASE,
    r"PermissionError": {"file_unreadable"},
    r"OSError|sqlite3\.OperationalError": {"disk_low", "gateway_descriptors_low"},
    r"MemoryError": {"host_memory_low"},
    r"(openai|anthropic)\.": _MODEL,
    r"telegram\.": _CHAT | _TELEGRAM,
    r".*yaml\.": {"config_invalid"},
}
