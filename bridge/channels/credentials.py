"""Where a channel's secrets come from: a file that holds a URL, or the agent's own bot and chat."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bridge.settings import Settings
from exporter.base.errors import SetupError, Unknown
from exporter.base.logs import keep_secret
from exporter.hermes.config import read_config, read_env
from exporter.hermes.files import Files
from exporter.hermes.home import find_home
from exporter.settings.secrets import read_secret

_CHAT = re.compile(r"-?[0-9]{1,20}|@[A-Za-z0-9_]+")
_SECTIONS = ("telegram", "platforms.telegram", "gateway.platforms.telegram")


@dataclass(frozen=True)
class HermesBot:
    """The `.env` beats `config.yaml`, as it does in the engine."""

    folder: Path

    def token(self) -> str:
        return self._variable("TELEGRAM_BOT_TOKEN") or _text(self._configured("token"))

    def home_channel(self) -> tuple[str, int | None] | None:
        """What /sethome stored: in the `.env`, and from 0.22 in `config.yaml` too."""
        chat, thread = self._variable("TELEGRAM_HOME_CHANNEL"), self._variable("TELEGRAM_HOME_CHANNEL_THREAD_ID")
        if not chat:
            chat = _text(self._configured("home_channel.chat_id"))
            thread = _text(self._configured("home_channel.thread_id"))
        if not _CHAT.fullmatch(chat):
            return None
        return chat, int(thread) if re.fullmatch(r"[0-9]{1,20}", thread) else None

    def only_user(self) -> tuple[str, None] | None:
        """A user's id is also the id of their private chat with a bot."""
        listed = self._variable("TELEGRAM_ALLOWED_USERS") or self._configured("allow_from", "extra.allow_from")
        entries = listed if isinstance(listed, list) else _text(listed).split(",")
        users = list({_text(entry) for entry in entries} - {""})
        return (users[0], None) if len(users) == 1 and users[0].isdecimal() else None

    def dotenv(self, name: str) -> str:
        try:
            return read_env(Files(), self.folder).get(name, "").strip()
        except Unknown as error:
            raise SetupError(f"in {self.folder}, {error}; run as the user that runs Hermes") from None

    def _variable(self, name: str) -> str:
        # The engine also exports the top-level values of config.yaml as variables.
        return self.dotenv(name) or self._top_level(name)

    def _top_level(self, name: str) -> str:
        with contextlib.suppress(Unknown):  # a broken config.yaml must not stop the bridge that would report it
            return read_config(Files(), self.folder).text(name)
        return ""

    def _configured(self, *keys: str) -> object:
        with contextlib.suppress(Unknown):
            config = read_config(Files(), self.folder)
            return next(filter(None, (config.get(f"{section}.{key}") for section in _SECTIONS for key in keys)), None)
        return None


def find_hermes_bot(settings: Settings, environment: Mapping[str, str]) -> HermesBot:
    """Each profile has a bot of its own: take that of the profile named by the path, else of the first one watched."""
    home, watched = find_home(settings.exporter.home, environment), settings.exporter.profiles
    return HermesBot((home.profile(watched[0]) if watched and home.given.name not in watched else home.given).path)


def _text(value: object) -> str:
    return str(value).strip() if isinstance(value, str | int) else ""


def read_url(file: Path, key: str) -> str:
    # People add `<>` or quotes, as in a chat or a shell.
    url = read_secret(file, key).strip("<>\"'")
    keep_secret(url)
    return url
