"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import warning

FALLBACK_IN_USE = warning(
    "fallback_in_use",
    "A fallback answers for the main model",
    rule="The last three turns were answered by a fallback model, after the configured one failed; or one, if that "
    "was for billing. The subject is the "
    "provider that failed.",
    cost="The model that you chose keeps failing. The agent still answers, but perhaps worse or at another price.",
    hint="Send `/model` to see or change the model, and `/usage` for its quota. "
    "`hermes logs errors` says why it fails.",
    recovery="The fallback is no longer in use",
    subject="provider",
    under=("login_dead", "quota_exhausted", "gemini_daily_limit", "provider_failing"),
    follows=("model", "fallback_providers", "fallback_model"),
)
GEMINI_DAILY_LIMIT = warning(
    "gemini_daily_limit",
    "Gemini's daily quota is used up",
    rule="Gemini refused a call with a retry time of over 2 minutes, which has not come yet.",
    cost="Every call to that model is refused until the quota returns.",
    hint="Send `/model` to choose another model, or wait, or turn on billing for the key.",
    recovery="Gemini's quota is back",
    subject="provider",
)
