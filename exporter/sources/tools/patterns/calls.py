"""Tool calls. Hermes calls many results an error; the log has their first 200 characters."""

import re

from exporter.hermes.logpattern import Pattern
from exporter.sources.tools.patterns.features import BAD_IMAGE

_TOOL, _SECONDS = r"{tool:[\w.-]{1,80}}", r"{seconds:\d{1,7}(?:\.\d+)?}"

TURN = Pattern(r"conversation turn: session={session:\S+} ")
COMPLETED = Pattern(f"tool {_TOOL} completed ({_SECONDS}s, ")
RETURNED_ERROR = Pattern(f"Tool {_TOOL} returned error ({_SECONDS}s): ")

HAS_RESULT = re.compile(
    r'\{\s*(?:(?:"status": "\w+", )?"output": "(?!", "exit_code": -1)'  # the command or script ran
    r'|"success": true|"(?:result|todos|tasks?|jobs)": |"content": "[^"]'  # it only holds `error` or `failed`
    r'|"results": (?!.*(?i:api.key|credit|quota|payment)))',  # each page has its own error
    re.DOTALL,
)
NOT_RUN = re.compile(
    r'"error": "(?:BLOCKED|Blocked|Refusing|Access denied: )|"status": "(?:pending_approval|approval_required|blocked)"'
    r"|(?i:interrupted|cancelled|guardrail|denied by)|\[Tool execution skipped"
    r"|Foreground (?:command|timeout)"
)
"""A malformed call is not among these: a tool that the model never gets right is as good as broken."""
THE_WORLDS = re.compile(
    r"\b(?:File|Path|Skill|Job|Task|Element|Entity|Page)\b[^\"]{0,100} not found|No process with|Unknown ref"
    r"|Could not find a match|Found \d+ matches|No entry matched|Multiple entries matched|exceed the limit"
    r"|Cannot read (?:'|binary)|Failed to (?:read|write) file|already exists|\"is_binary\": true"
    r"|net::ERR_|NS_ERROR_|Timeout \d+ms exceeded|The page may still be loading"
    r"|(?i:no (?:results|matches|hits)|content.policy|moderation)"
    rf"|Error analyzing image: (?:{BAD_IMAGE})"
)
