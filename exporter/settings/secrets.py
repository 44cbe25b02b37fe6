"""Reading a token or a password from the file that a setting names."""

from pathlib import Path

from exporter.base.errors import SetupError, Unknown
from exporter.base.files import MB, decode_typed, read_bytes
from exporter.base.logs import keep_secret, redact


def read_secret(path: Path, key: str) -> str:
    """The file's one line. `key` is the setting, for error messages."""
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
