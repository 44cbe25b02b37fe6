"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import Cause, Severity, is_about_the_same, warning

LOGIN_DEAD = warning(
    "login_dead",
    "Login is dead",
    rule="Hermes marked a credential dead, or recorded an authentication error that no later login has mended. "
    "Critical when that leaves the model in use no login.",
    cost="The provider revoked or refused the login, and Hermes will not try it again.",
    hint="Send `/model` to choose another provider for now. Then log in again with `hermes auth add {id}`, or drop the "
    "old login with `hermes auth remove`.",
    recovery="Login is no longer dead",
    subject="provider",
    under=("file_unreadable",),
    # A spare login can be dead for months.
    explains=lambda cause, issue: (
        is_about_the_same(cause, issue) or (not issue.subject and cause.severity is Severity.CRITICAL)
    ),
)
PROVIDER_FAILING = warning(
    "provider_failing",
    "Model calls are failing",
    rule="The configured model was refused for its credit, key or name, or Hermes gave up on it twice; or 5 calls of "
    "any "
    "model failed in 15 minutes. None has worked since. It is critical if no other provider has answered. For the "
    "configured model it lasts until a call works or another model is set, and a week at most.",
    cost="Turns and cron jobs that use this provider get no answer, unless a fallback takes over.",
    hint="Send `/model` to choose another model.",
    recovery="No more failed model calls",
    subject="provider",
    under=("file_unreadable", "config_invalid", "login_dead", "quota_exhausted", "gemini_daily_limit"),
    explains=lambda cause, issue: (
        (issue.cause in ("", Cause.OTHER) and not issue.subject) or is_about_the_same(cause, issue)
    ),
    remedies=("restore-config",),
)
