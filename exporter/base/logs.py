"""Our own log, with nothing private in it at any level."""

import logging
import sys
import traceback
from types import TracebackType

from exporter.base.clean import mask_chat_ids, mask_secrets

LEVELS = ("debug", "info", "warning", "error")
_OUR_LOGGERS = ("exporter", "bridge")
_secrets: set[str] = set()

_ExcInfo = tuple[type[BaseException], BaseException, TracebackType | None] | tuple[None, None, None]


def keep_secret(value: str) -> None:
    """Mask this exact text in every later log line."""
    if len(value) >= 4:
        _secrets.add(value)


def redact(text: str) -> str:
    for secret in sorted(_secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    return mask_chat_ids(mask_secrets(text))


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        record.message = redact(record.message)
        return super().formatMessage(record)

    def formatException(self, ei: _ExcInfo) -> str:
        # An exception's text can quote the file or the answer that caused it.
        error_class, _, trace = ei
        return "".join(traceback.format_tb(trace)) + (error_class.__name__ if error_class else "")


def _worth_showing(record: logging.LogRecord) -> bool:
    # Libraries log URLs with tokens and whole answers; what matters of their failures, we log ourselves.
    library = record.name.partition(".")[0]
    return library in _OUR_LOGGERS or (library in ("waitress", "asyncio") and record.levelno >= logging.ERROR)


def start_logging(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    handler.addFilter(_worth_showing)
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    for name in _OUR_LOGGERS:
        logging.getLogger(name).setLevel(level.upper())
