"""The fallback that takes over, and Gemini's refusals."""

import re

from exporter.hermes.logpattern import FOREIGN, V19, V22, Pattern

FOR_BILLING = Pattern(
    r"Profile {:\S+}: {failed:\S+} via {:\S+} refused for billing/credits — using fallback {model:\S+} via "
    r"{provider:\S+?(?=\.(?: |$))}",
    V22,
)
FALLBACKS = (
    Pattern(r"Fallback activated: {failed:\S+} → {model:\S+} ({provider})"),
    FOR_BILLING,
    # With no usable login for the configured model, the gateway starts each turn on the fallback.
    Pattern(r"Fallback provider resolved: {provider} model={model:\S+}", V19),
    Pattern(r"Primary provider {:(?![^(]*(?:: |\(429\): )).*}. Falling back to {provider:[^\s/]+}/{model:\S+$}", V22),
)
MODEL_CHOSEN = Pattern("Model switched in-place: ")

GEMINI_SIGNS = (Pattern("Gemini HTTP "), Pattern("Gemini TTS API error (HTTP "), Pattern(" provider=gemini ", FOREIGN))
GEMINI_REFUSED = re.compile(r"Gemini HTTP 429|Gemini TTS API error \(HTTP 429\)|^API call failed .*? summary=HTTP 429")
FROM_GEMINI = (
    Pattern("Tool {:text_to_speech} returned error ("),
    Pattern(r"API call failed ({:(?:(?! summary=).)*? provider=(?:gemini|google)}"),
)
"""Of the records that quote, those that can quote Gemini itself."""
OF_CHATS = re.compile(r"gateway\.|.*platform")
"""Loggers that call no model, and name whoever writes."""
GEMINI_MODEL = re.compile(r"\bmodel[:=] ?(?:\w+/)?((?:gem|imagen|veo)[\w.-]{0,47}\w)", re.ASCII)
GEMINI_RETRY = re.compile(r"""(?:retry in |retryDelay\W{1,6})((?:\d{1,9}(?:\.\d{1,20})?(?:ms|[hms]))+)""", re.ASCII)
