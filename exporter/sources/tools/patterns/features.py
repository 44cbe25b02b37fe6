"""What Hermes does for its owner beside answering, and goes on without."""

from typing import NamedTuple

from exporter.hermes.logpattern import V19, V22, Pattern


class Feature(NamedTuple):
    name: str
    failed: tuple[Pattern, ...] = ()
    """One use failed; the next may work."""
    worked: tuple[Pattern, ...] = ()
    off: tuple[Pattern, ...] = ()
    """Hermes goes without it from now on, and may say so only once."""
    tool: str = ""
    """The one whose failures it explains."""


# The service is well, and the model asked it for something that cannot be had.
BAD_IMAGE = (
    r"(?i:image|media|source is|unrecognized image|blocked|access denied|data: URL|invalid base64|could not read)"
    r"|'.*' is not reachable|(?:Client|Server) error '|\[Errno |All connection attempts"  # fetching it; the SDKs differ
)


def _completed(tool: str) -> Pattern:
    return Pattern(f"tool {{:{tool}}} completed (")


def _gave_up(task: str) -> Pattern:
    return Pattern(f"Supervised task {{:{task}}} died {{}} times in rapid succession")


_NOT_TRANSCRIBED = Pattern("Voice transcription failed for ")
_NO_TERMINAL = Pattern("check_fn {:check_terminal_requirements} {}; dependent tools will be unavailable")
MERE_INFO = (_NOT_TRANSCRIBED, _NO_TERMINAL)
"""Failures that are logged below the level of `errors.log`."""

VOICE = Feature(
    "voice messages",
    failed=(
        _NOT_TRANSCRIBED,
        Pattern("Transcription error: "),
        Pattern("Transcription module unavailable: ", V22),
    ),
    worked=(Pattern("Transcribed {} via "),),
)
SPEECH = Feature(
    "spoken replies",
    failed=(Pattern("Auto voice reply TTS failed: "), Pattern("Auto voice reply failed: ")),
    worked=(Pattern("TTS audio saved: "),),
    tool="text_to_speech",
)
VISION = Feature(
    "seeing images",
    failed=(
        Pattern("Vision auto-analysis error: "),
        Pattern(f"Error analyzing {{:image}}: {{:(?!{BAD_IMAGE})}}"),
        Pattern("Native image attachment: skipped "),
        Pattern(r"image_routing: {:\S+} is {} could not be transcoded to PNG"),
    ),
    worked=(_completed("vision_analyze"), Pattern("{:Image} analysis completed (")),
    tool="vision_analyze",
)
TERMINAL = Feature(
    "terminal",
    worked=(_completed("terminal"),),
    off=(_NO_TERMINAL, Pattern("Docker backend selected but ")),
    tool="terminal",
)
FILES = Feature(
    "sending files",
    failed=(
        Pattern("[{}] Failed to send image: "),
        Pattern("[{}] Error sending image: "),
        Pattern("[{}] Failed to send {:media|local file} ("),
        Pattern("[{}] Error sending media: "),
        Pattern("[{}] Error sending local file "),
        Pattern(r"[{}] {:send_\w+} fallback: native {} send unavailable for "),
        Pattern("Signal: rate-limit retries exhausted on batch "),
    ),
)
BACKGROUND = Feature(
    "background work",
    failed=(
        Pattern("Async delegation{} crashed"),
        Pattern("Async delegation{}: failed to enqueue completion event; result lost: "),
        Pattern("Async delegation{} import failed; result lost: "),
        Pattern("Async delegation injection error: "),
        Pattern("Async delegation {} exhausted its {} delivery attempts", V22),
        Pattern("Async delegation {} force-finalized as stalled after ", V22),
        Pattern("Async delegation {}: pending completion is {}; terminally dropping the replay", V22),
        Pattern("Background task {} failed"),
        Pattern("Dropping watch notification with no routing metadata"),
        Pattern("Watch notification injection error"),
        Pattern("Watcher delivery error: ", V19),
    ),
    off=(_gave_up("async_delegation_watcher|kanban_notifier_watcher|handoff_watcher"),),
)
HOOKS = Feature(
    "hooks",
    failed=(
        Pattern("shell hook failed (event="),
        Pattern("shell hook timed out after "),
        Pattern("{:Hook|Middleware} '{}' callback {} raised: "),
        Pattern("Hook '{}' callback {} timed out after ", V22),
        Pattern("outbound webhook delivery failed after ", V22),
        Pattern("outbound webhook rejected (event=", V22),
        Pattern("outbound webhook queue full (", V22),
    ),
    off=(
        Pattern("shell hook for {} not allowlisted"),
        Pattern("unknown hook event {} in hooks: config"),
        Pattern("hook event {} is Python-plugin-only", V22),
        Pattern("Hook '{}' callback {} skipped: {} abandoned worker(s) still running", V22),
    ),
)
WEBHOOKS = Feature(
    "webhooks",
    failed=(
        Pattern("[webhook] direct-deliver failed route="),
        Pattern("[webhook] cron-trigger failed job=", V22),
        Pattern("[webhook] gh pr comment failed: "),
        Pattern("[webhook] Failed to {:reload|read} dynamic routes: "),
    ),
    off=(
        Pattern("[webhook] Dynamic route '{}' skipped: "),
        Pattern("[webhook] Route {} refusing request"),
        Pattern("[webhook] 'gh' CLI not found"),
    ),
)
LEARNING = Feature(
    "learning",
    failed=(Pattern("Failed to stage pending {} write: "), Pattern("Background memory/skill review failed: ")),
    off=(Pattern("Background review skipped: provider ", V22),),
)
SKILLS = Feature(
    "preloaded skills",
    off=(
        Pattern("skills.auto_load: skill(s) not found or disabled", V22),
        Pattern("[Gateway] Auto-skill '{}' not found"),
    ),
)
BLOCKLIST = Feature(
    "website blocklist",
    off=(Pattern("Shared blocklist file not found"), Pattern("Failed to read shared blocklist file ")),
)
ROUTES = Feature(
    "profile routes",
    failed=(Pattern("Dropping inbound message because its explicit profile route", V22),),
    off=(Pattern("Skipping profile route "), Pattern("Profile {} does not exist for source ")),
)
CHECKPOINTS = Feature(
    "checkpoints", failed=(Pattern("Git command failed"),), off=(Pattern("Git executable not found: "),)
)
PROFILES = Feature(
    "other profiles",
    off=(
        Pattern("Failed to start adapters for profile '"),
        Pattern("Skipping secondary profile '{}' due to port-binding", V19),
        # 0.22 words it otherwise, and marks the platform as down.
        Pattern("Profile '{}' and '{}' both configure {} refusing to start the duplicate (a single bot token", V19),
    ),
)
RECEIVING = Feature(
    "receiving messages",  # while the platform says that it is connected
    failed=(Pattern("[{}] Session expired; pausing for "), Pattern("Dropping busy-mode follow-up for session ")),
    off=(Pattern("[whatsapp_cloud] WHATSAPP_CLOUD_APP_SECRET is not set"),),
)
CARD_NOTICES = Feature(
    "Kanban notices",
    failed=(Pattern("kanban notifier: dropping subscription "),),
    off=(
        Pattern("kanban notifier: kanban_db not importable"),
        Pattern("kanban notifier: {:config loader unavailable|cannot load config .*}; disabled{:$}", V19),
        Pattern("kanban notifier: subscription for {} has no parent_chat_id anchor", V22),
    ),
)
SANDBOX = Feature(
    "terminal folders",
    failed=(Pattern("sync_back: remote tar is "),),
    off=(
        Pattern("Configured terminal cwd {} exists but is not accessible"),
        Pattern("Docker volume '{}' missing colon"),
        Pattern("Docker: skipping {:credential} mount"),
    ),
)
SCANNING = Feature(
    "command scanning",
    # The first is also said wherever the scanner was never downloaded, so once is only a detail.
    failed=(Pattern("tirith circuit breaker opened after ", V19),),
    off=(Pattern("Configured tirith path {} not found", V19),),
)
SECRETS = Feature(
    "secret managers",
    off=(Pattern("Ignoring secret source "), Pattern("Secret source '{}' is_enabled() raised")),
)
SETTINGS = Feature(
    "some settings",
    off=(
        Pattern("Invalid model.{:context_length|max_tokens} in config.yaml: ", V19),
        Pattern("Invalid context_length for model {} in custom_providers: ", V19),
        Pattern("Invalid {:(?:model.)?context_length.*?(?=. Falling)}. Falling back to ", V22),
        Pattern("Tool loop guardrail config ignored: "),
        Pattern("Ignoring invalid quick_commands in config.yaml"),
        Pattern("Ignoring malformed command_allowlist", V22),
    ),
)

FEATURES = (
    *(VOICE, SPEECH, VISION, TERMINAL, FILES, BACKGROUND, HOOKS, WEBHOOKS, LEARNING, SKILLS),
    *(BLOCKLIST, ROUTES, CHECKPOINTS, PROFILES, RECEIVING, CARD_NOTICES, SANDBOX, SCANNING, SECRETS, SETTINGS),
)
