"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import warning

_SIGN_IN = "Send `/model` to switch to another provider meanwhile. Then sign in again, in the program that reports it."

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
    cost="Calls with that login fail, and its limits cannot be read.",
    hint=_SIGN_IN,
    recovery="Login is valid again",
    subject="provider",
    under=("login_dead",),
)
