"""What tells why a model call, a turn or a job failed."""

import re

from exporter.hermes.logpattern import FOREIGN, V19, V22, Pattern
from exporter.model.issues import Cause
from exporter.sdk.source import Symptoms

FAILED_CALL = Pattern(r"API call failed ({:attempt }{attempt:\d+}{:/}{attempts:\d+}")
FIELD = re.compile(r" (error_type|provider|model)=([\w./:@+-]{1,64})(?=\s|$)", re.ASCII)
STATUS = re.compile(r"(?:\w+ )?(?:HTTP|Error code:) ([1-5]\d\d)\b", re.ASCII)

TOO_LONG = Pattern("Context length exceeded: ")
NO_PROVIDER = (
    Pattern("Primary provider auth failed: {why}", V19),
    Pattern(r"Model resolution failed for session {:\S+?(?=: )}: {why}", V22),
)
UNKNOWN_PROVIDER = re.compile(r"Unknown provider '([\w.:-]{1,48})'", re.ASCII)
CRASHES = (
    Pattern("Agent error in session "),
    Pattern("[{}] Error handling message: "),
    Pattern("Job '{}' failed: "),
    Pattern("No error handlers are registered", FOREIGN),
    Pattern("Error running agent for "),
)
FRAME = re.compile(r'^  File "(.{1,300})", line (\d{1,6})', re.MULTILINE)
OWN_FILE = re.compile(
    r"(?:(?:agent|cron|gateway|hermes_cli|plugins|providers|tools)(?:/\w+)+|hermes_\w+|run_agent|model_tools|toolsets)\.py"
)
"""From the folder of Hermes' code, which can also hold its libraries."""
USUAL_CODE_FOLDER = re.compile(r".*/(?:site-packages|hermes-agent)/|/opt/hermes/")

# Providers disagree on the status of these two, so their words decide. They only choose among fixed causes.
IN_A_REFUSAL = {
    Cause.OUT_OF_CREDIT: re.compile(
        r"(?i)insufficient[ _](?:credit|balance|funds|quota)|credit balance|out of (?:funds|credit|extra usage)"
        r"|credits (?:have been )?exhausted|billing hard limit|spending.limit|payment required"
    ),
    Cause.CONTEXT_TOO_LONG: re.compile(r"(?i)context[ _](?:length|size|window)|(?:prompt|input) is too long"),
}
BY_STATUS = {
    **dict.fromkeys(("401", "403"), Cause.KEY_REFUSED),
    **dict.fromkeys(("408", "timeout"), Cause.TIMEOUT),
    "402": Cause.OUT_OF_CREDIT,
    "404": Cause.MODEL_GONE,
    "413": Cause.CONTEXT_TOO_LONG,
    "429": Cause.RATE_LIMITED,
    "network": Cause.UNREACHABLE,
}
OF_A_JOB = {
    re.compile(opening): meaning
    for opening, meaning in {
        r"Script exited with code (-?\d{1,3})\b": (Cause.SCRIPT, "exit code {}"),
        r"Script timed out": (Cause.SCRIPT, "timed out"),
        r"Script not found": (Cause.SCRIPT, "not found"),
        r"Context length exceeded|This conversation has grown too long": (Cause.CONTEXT_TOO_LONG, ""),
        r"Connection error|\[Errno (?:32|104|111)\]": (Cause.UNREACHABLE, ""),
        r"Request timed out": (Cause.TIMEOUT, ""),
        r"Cron job '.*' idle for (\d{1,6})": (Cause.TIMEOUT, "no sign of work for {}s"),
        r"Hermes stopped because your settings file .* at line (\d{1,6})": (Cause.CONFIG, "config.yaml, line {}"),
        r"Cron job '.*' has no model configured": (Cause.CONFIG, "no model is set"),
        r"Skipped to prevent unintended spend": (Cause.CONFIG, "the model has changed since the job was made"),
        r"cannot import name '|No module named '": (Cause.CRASH, "ImportError"),  # 0.19 leaves the class out
        r"\[blocked_config": (Cause.CONFIG, ""),
    }.items()
}
"""How the engine opens a job's error, after the exception's class: the cause, and the evidence."""

OF_THE_MODEL = Symptoms(
    loggers=r"agent\.(conversation_loop|chat_completion|turn_|codex_|auxiliary_|\w*compress)|run_agent$|root$"
    r"|tools\.(tts|vision)|gateway\.session_authority",
    exceptions=r"(openai|anthropic)\.",
    texts=CRASHES,
)
