"""What can be wrong, what it costs, and what to try."""

from exporter.model.issues import ANY_SECTION, Case, Firing, is_about_the_same, warning

SYNTAX, REPEATED_KEY, TIMEZONE, NO_SUCH_PROVIDER = "syntax", "repeated key", "timezone", "unknown provider"

_SETTINGS_FILES = (".env", "auth.json", "auth.lock", "config.yaml")


def _needs_the_file(cause: Firing, issue: Firing) -> bool:
    if issue.source == "database":
        return cause.subject.startswith("state.db")
    if issue.source == "cron":
        return cause.subject.startswith("cron")
    return issue.source == "errors" or cause.subject in _SETTINGS_FILES


CONFIG_INVALID = warning(
    "config_invalid",
    "Hermes cannot use its config",
    rule="Hermes cannot use `config.yaml`, or a part of it. "
    "The reason is `syntax`, `repeated key`, `timezone` or `unknown provider`, which is critical.",
    cost="It ignores the file, or the bad part, and from its next start runs on defaults without a word.",
    hint="Tell the agent: “Mend your config.yaml”, or run `hermes config edit`. Do not restart it before that.",
    recovery="Hermes can use its config again",
    by_reason={
        NO_SUCH_PROVIDER: Case(hint="Send `/model` to choose a provider, or run `hermes model`."),
        TIMEZONE: Case(
            hint="Jobs run by the server's clock. Tell the agent: “Set timezone in config.yaml to my zone”, or run "
            "`hermes config set timezone Europe/Berlin`. Then send /restart.",
        ),
    },
    under=("file_unreadable",),
    explains=lambda cause, issue: cause.reason != TIMEZONE and is_about_the_same(cause, issue),
    follows=(ANY_SECTION,),
    remedies=("restore-config",),
)
FILE_UNREADABLE = warning(
    "file_unreadable",
    "Hermes cannot open its file",
    rule="A file that Hermes needs belongs to another user and is closed to the home's owner. "
    "Critical for cron and logins.",
    cost="Another user owns it, as after `sudo hermes`. What needs it, such as cron or a login, fails quietly.",
    hint="Run `sudo chown -R USER {id}` in the profile's folder, with the user that runs Hermes. "
    "If the agent still answers and may use sudo, tell it to. Then send `/restart`.",
    recovery="Hermes can open its file again",
    subject="file",
    explains=_needs_the_file,
)
