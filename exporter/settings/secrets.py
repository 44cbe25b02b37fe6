"""Reading a token or a password from the file that a setting names."""

from pathlib import Path

from exporter.base.errors import SetupError, Unknown
from exporter.base.files import MB, decode_typed, read_bytes
from exporter.base.logs import keep_secret, redact

SECRET_FILES: dict[Path, object] = {}
"""Those that this process has tried to read, each with its stamp of then. A change is a change of the settings."""


def file_stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def watch_secret(path: Path) -> None:
    SECRET_FILES.setdefault(path, file_stamp(path))


def read_secret(path: Path, key: str) -> str:
    """The file's one line. `key` is the setting, for error messages."""
    watch_secret(path)
    shown = redact(str(path))  # people paste the token itself where its file belongs
    try:
        data = read_bytes(path, 1 * MB, shown)
        if data is None:
            raise Unknown(f"{shown} does not exist")
        secret = decode_typed(data, shown).strip()
    except Unknown as error:
        raise SetupError(f"`{key}`: {error}; point it at a file that holds the secret") from None
    if not secret or not secret.isprintable():
        raise SetupError(f"`{key}`: {shown} must hold the secret alone, on one line")
    keep_secret(secret)
    return secret
