"""Taking up a changed settings file or secret file while a program runs."""

import logging
import os
import re
from pathlib import Path
from typing import Generic

from exporter.base.errors import SetupError
from exporter.console.commandline import named_file, overriding_flags
from exporter.console.settings import default_file, load_as
from exporter.settings.schema import S
from exporter.settings.secrets import SECRET_FILES, file_stamp

log = logging.getLogger(__name__)

_PLACE = re.compile(r"\bline \d+|(?<=`)(?:bridge|exporter)\.[\w.-]+(?=`)", re.ASCII)


class SettingsWatch(Generic[S]):
    """Make it inside the command, and poll it after each `pause`."""

    def __init__(self, schema: type[S]) -> None:
        self._schema = schema
        self._flags = overriding_flags()
        self.file = (named_file() or default_file()).absolute()
        self.problem: str | None = None
        """Where the refused file is wrong: its line and key, and nothing of what was typed."""
        self._taken = self._seen = self._stamp()
        self._must_exist = self._taken[0] is not None
        self._is_hung_up = False
        self._had_terminal = _has_terminal()

    def read_again(self) -> None:
        self._taken = object(), {}

    def hang_up(self) -> None:
        """For SIGHUP, which asks for a reload but also comes when the terminal closes."""
        self._is_hung_up = True

    @property
    def is_terminal_closed(self) -> bool:
        return self._is_hung_up and self._had_terminal and not _has_terminal()

    @property
    def pause(self) -> float:
        """Waking is most of what an idle program costs, so it hurries only once it has seen a change."""
        return 3.0 if self._seen == self._taken else 0.5

    def poll(self) -> S | None:
        """The settings, if their file or that of a secret has changed, and they are good."""
        before, self._seen = self._seen, self._stamp()
        # An editor empties a file before it fills it, and an empty file is a valid one: wait until it stands still.
        if self._seen != before or (self._seen == self._taken and not self._is_hung_up):
            return None
        SECRET_FILES.update(self._seen[1])
        self._taken = self._seen = self._seen[0], {}
        self._is_hung_up = False
        self._must_exist |= self._taken[0] is not None
        try:
            settings = load_as(self._schema, self.file if self._must_exist else None, os.environ, self._flags)
        except SetupError as error:
            self.refuse(error)
            return None
        self.problem = None
        return settings

    def refuse(self, error: Exception) -> None:
        log.error("the new settings were refused, and the old ones still hold: %s", error)
        self.problem = ", ".join(_PLACE.findall(str(error))[:2]) or "see the log"

    def _stamp(self) -> tuple[object, dict[Path, object]]:
        secrets = {path: now for path, then in dict(SECRET_FILES).items() if (now := file_stamp(path)) != then}
        return file_stamp(self.file), secrets


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY))
    except OSError:
        return False
    return True
