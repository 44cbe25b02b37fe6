"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import Case, Severity, is_about_the_same, warning

_SIGN_IN = "Send `/model` to switch to another provider meanwhile. Then sign in again, in the program that reports it."
NO_CREDIT = "no credit"

QUOTA_EXHAUSTED = warning(
    "quota_exhausted",
    "Quota is used up",
    rule="A provider reports a quota at 100%, or a credit of 0. "
    "It is critical if that is the main model's, and neither a fallback nor another login can answer.",
    cost="The provider refuses the calls that this quota covers, until it is reset or you pay for more.",
    hint="Send `/model` to choose another provider's model until the reset.",
    recovery="Quota or credit is no longer used up",
    by_reason={
        NO_CREDIT: Case("Credit is used up", "Top it up at {name}, or send `/model` to choose another provider.")
    },
    subject="provider",
    # A spare provider's quota can be used up for days.
    explains=lambda cause, issue: (
        is_about_the_same(cause, issue) or (not issue.subject and cause.severity is Severity.CRITICAL)
    ),
)
CREDIT_LOW = warning(
    "credit_low",
    "Credit or quota runs out soon",
    rule="At the usual pace, a balance, a key's limit or a weekly or monthly quota runs out within 3 days, "
    "and half a day or more before its reset.",
    cost="Once it has, the provider refuses calls.",
    hint="Top it up at {name}, or send `/model` to choose a cheaper model or another provider.",
    recovery="The warning of low credit has ended",
    subject="provider",
    under=("quota_exhausted",),
)
LOGIN_EXPIRING = warning(
    "login_expiring",
    "Login runs out soon",
    rule="A local source's login runs out within 3 days.",
    cost="Once it does, every call with that login fails.",
    hint=_SIGN_IN,
    recovery="Login no longer runs out soon",
    subject="provider",
    by_age=True,
)
LOGIN_EXPIRED = warning(
    "login_expired",
    "Login has run out",
    rule="A local source says that its login has run out, or its time is up.",
    cost="Calls with that login fail, and its quotas cannot be read.",
    hint=_SIGN_IN,
    recovery="Login is valid again",
    subject="provider",
    under=("login_dead",),
)
