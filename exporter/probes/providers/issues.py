"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import Severity, is_about_the_same, warning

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
    rule="5 calls failed in the last 15 minutes, and none worked since. "
    "It is critical if no other provider has answered.",
    cost="Turns and cron jobs that use this provider get no answer, unless a fallback takes over.",
    hint="Send `/model` to choose another model. 401 is the login, 429 the quota and 5xx the provider; "
    "`hermes logs errors` has the rest.",
    recovery="No more failed model calls",
    subject="provider",
    under=("file_unreadable", "config_invalid", "login_dead", "gemini_daily_limit"),
    explains=lambda cause, issue: not issue.subject or is_about_the_same(cause, issue),
)
