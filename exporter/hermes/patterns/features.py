"""What Hermes does for its owner beside answering, and goes on without."""

from typing import NamedTuple

from exporter.hermes.patterns.pattern import V19, V22, Pattern


class Feature(NamedTuple):
    name: str
    failed: tuple[Pattern, ...] = ()
    """One use failed; the next may work."""
    worked: tuple[Pattern, ...] = ()
    off: tuple[Pattern, ...] = ()
    """Hermes goes without it from now on, and may say so only once."""


def _tool(name: str, tool: str, failed: tuple[Pattern, ...] = (), worked: tuple[Pattern, ...] = ()) -> Feature:
    """Only for tools that call a service. A command or a web page that fails is an agent's everyday life."""
    return Feature(name, (Pattern(f"Tool {{:{tool}}} returned error ("), *failed), (_completed(tool), *worked))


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
SPEECH = _tool(
    "spoken replies",
    "text_to_speech",
    failed=(Pattern("Auto voice reply TTS failed: "), Pattern("Auto voice reply failed: ")),
    worked=(Pattern("TTS audio saved: "),),
)
VISION = _tool(
    "seeing images",
    "vision_analyze",
    failed=(Pattern("Vision auto-analysis error: "), Pattern("Error analyzing {:image}: ")),
    worked=(Pattern("{:Image} analysis completed ("),),
)
WEB_SEARCH = _tool("web search", "web_search")
X_SEARCH = _tool("X search", "x_search")
IMAGES = _tool("making images", "image_generate")
VIDEOS = _tool("making videos", "video_generate")
HOME_ASSISTANT = _tool("Home Assistant", "ha_list_entities|ha_list_services")
TERMINAL = Feature(
    "terminal",
    failed=(Pattern("Execution failed after {} retries - Command: "), Pattern("terminal_tool exception:")),
    worked=(_completed("terminal"),),
    off=(
        _NO_TERMINAL,
        Pattern("Docker backend selected but "),
    ),
)
BROWSER = Feature("browser", (Pattern("agent-browser CLI not found: "),), (_completed("browser_navigate"),))
FILES = Feature(
    "sending files",
    failed=(
        Pattern("[{}] Failed to send image: "),
        Pattern("[{}] Error sending image: "),
        Pattern("[{}] Failed to send {:media|local file} ("),
        Pattern("[{}] Error sending media: "),
        Pattern("[{}] Error sending local file "),
    ),
)
BACKGROUND = Feature(
    "background work",
    failed=(
        Pattern("Async delegation{} crashed"),
        Pattern("Async delegation{}; result lost: "),
        Pattern("Async delegation injection error: "),
        Pattern("Async delegation {} exhausted its {} delivery attempts", V22),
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
    ),
    off=(
        Pattern("shell hook for {} not allowlisted"),
        Pattern("unknown hook event {} in hooks: config"),
        Pattern("Hook '{}' callback {} abandoned worker(s) still running", V22),
    ),
)
WEBHOOKS = Feature(
    "webhooks",
    failed=(
        Pattern("[webhook] direct-deliver failed route="),
        Pattern("[webhook] cron-trigger failed job=", V22),
        Pattern("[webhook] gh pr comment failed: "),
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
    off=(Pattern("Skipping profile route "), Pattern("Profile {} does not exist for source ")),
)
CHECKPOINTS = Feature(
    "checkpoints", failed=(Pattern("Git command failed"),), off=(Pattern("Git executable not found: "),)
)

FEATURES = tuple(value for value in tuple(globals().values()) if isinstance(value, Feature))
