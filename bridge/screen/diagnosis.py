"""A cause in the owner's words."""

from typing import NamedTuple

from exporter.model.issues import ANY_SECTION, UPDATE, Cause
from exporter.screen.document import BLANK, Line, bracketed, line, name
from exporter.screen.snapshot import OpenIssue
from exporter.screen.topic import View


class Explanation(NamedTuple):
    label: str
    """For the issue's own line; with none, its reason stands there."""
    sentence: str
    """One that begins with a space follows the provider's name."""
    hint: str
    follows: tuple[str, ...] = ()
    """As for a `Kind`."""


_MODEL = ("model", "providers", "custom_providers")
EXPLANATIONS: dict[str, Explanation] = {
    Cause.OUT_OF_CREDIT: Explanation("no credit", " has no credit left", "Top it up, or send `/model`.", _MODEL),
    Cause.KEY_REFUSED: Explanation(
        "key refused",
        " refuses the key",
        "Send `/model` to use another provider for now. Then renew the key with `hermes model`.",
        _MODEL,
    ),
    Cause.MODEL_GONE: Explanation(
        "no such model", " does not have this model", "Send `/model` to choose another.", _MODEL
    ),
    Cause.RATE_LIMITED: Explanation(
        "rate limit", " wants fewer calls", "Wait until its limit resets, or send `/model` to use another provider."
    ),
    Cause.CONTEXT_TOO_LONG: Explanation("too long", "The conversation has outgrown the model", "Send `/new`.", _MODEL),
    Cause.PROVIDER_ERROR: Explanation(
        "provider error", " is failing on its side", "Wait a few minutes, or send `/model` to use another provider."
    ),
    Cause.UNREACHABLE: Explanation(
        "unreachable",
        " cannot be reached",
        "Send `/model` to use another provider. If the model runs on your machine, start its server.",
        _MODEL,
    ),
    Cause.TIMEOUT: Explanation(
        "timeout", "No answer came in time", "Try again, or send `/model` for a faster model.", _MODEL
    ),
    Cause.CONFIG: Explanation("config", "Hermes cannot work with these settings", "", (ANY_SECTION,)),
    Cause.CRASH: Explanation(
        "crash", "Hermes crashed", "Send `/restart`. If it crashes again, send `/update`.", (UPDATE, "plugins")
    ),
    Cause.SCRIPT: Explanation("", "The job's script failed", ""),
}
_PROVIDERS = {"openrouter": "OpenRouter", "openai": "OpenAI", "openai-codex": "OpenAI", "deepseek": "DeepSeek"}
_UNNAMED = ("", "custom", "unknown", "auto")


def cause_sentence(issue: OpenIssue, view: View | None = None) -> Line:
    """Such as `OpenRouter has no credit left (HTTP 402, acme/large-1).`; empty where the cause is not known."""
    if not (explanation := EXPLANATIONS.get(issue.cause)):
        return BLANK
    words = line(explanation.sentence)
    if issue.updated_at:
        words = line(
            "Hermes was updated", f" {view.at(issue.updated_at)}" if view else None, " and has not been restarted"
        )
    elif explanation.sentence.startswith(" "):
        provider = _PROVIDERS.get(issue.provider, issue.provider.capitalize())
        words = line("The provider" if issue.provider in _UNNAMED else name(provider), words)
    return line(words, bracketed(name(issue.evidence)), ".")
