"""Hermes' config, and the files that it needs."""

from collections.abc import Iterator

from bridge.screen.topic import Case, Topic, View, Wording
from bridge.text.document import Line, line
from exporter.sources.config.access import CLOSED, FILE_UNREADABLE
from exporter.sources.config.validity import CONFIG_INVALID, REPEATED_KEY, TIMEZONE, VALID


def _details(view: View) -> Iterator[Line]:
    if view.facts.value(VALID) and not view.facts.value(CLOSED):
        yield line("Hermes can read it")


WORDING = {
    CONFIG_INVALID: Wording(
        "Hermes cannot use its config",
        "It ignores the file, or the bad part, and from its next start runs on defaults without a word.",
        "Ask the agent to mend its `config.yaml` (often a tab in the indentation), or run `hermes config edit`. "
        "Mend it before you send /restart.",
        recovery="Hermes can use its config again",
        by_reason={
            REPEATED_KEY: Case(
                hint="Ask the agent to remove the key that `config.yaml` has twice, or run `hermes config edit`. "
                "Mend it before you send /restart."
            ),
            TIMEZONE: Case(
                hint="Jobs run by the server's clock. Ask the agent to set a real time zone, or run "
                "`hermes config set timezone Europe/Berlin`. Then send /restart.",
            ),
        },
    ),
    FILE_UNREADABLE: Wording(
        "Hermes cannot open its file",
        "Another user owns it, as after `sudo hermes`. What needs it, such as cron or a login, fails quietly.",
        "Ask the agent, if it may use sudo, to run `sudo chown -R USER {id}` in the profile's folder, with the user "
        "that runs Hermes; or run it yourself. Then send /restart.",
        recovery="Hermes can open its file again",
    ),
}

TOPIC = Topic("config", "Config", WORDING, _details)
