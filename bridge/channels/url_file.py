"""Reading a secret URL from its file."""

from pathlib import Path

from exporter.base.logs import keep_secret
from exporter.settings.secrets import read_secret


def read_url(file: Path, key: str) -> str:
    # People add `<>` or quotes, as in a chat or a shell.
    url = read_secret(file, key).strip("<>\"'")
    keep_secret(url)
    return url
