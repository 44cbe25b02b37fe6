"""The socket on which a running bridge answers `status --format line`, which a prompt runs all day.

Loading the settings and the sources takes most of that command's time, so this module imports neither.
"""

import json
import os
import socket
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import platformdirs

_PATIENCE = 1.0


def socket_folder() -> Path:
    return platformdirs.user_cache_path("hermes-exporter", appauthor=False)


def ask_running_bridge(arguments: Sequence[str]) -> bytes | None:
    """What the command would print, or `None` if it has to find out by itself."""
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith("--") else (word,))]
    flags = dict(zip(words[1::2], words[2::2], strict=False))
    if words[:1] != ["status"] or len(words) % 2 == 0 or flags.get("--format") not in ("line", "waybar"):
        return None
    if flags.keys() - {"--format", "--home", "--config"} or not all(flags.values()) or not hasattr(socket, "AF_UNIX"):
        return None
    request = {
        "form": flags["--format"],
        **{name: str(Path(flags[f"--{name}"]).absolute()) for name in ("home", "config") if f"--{name}" in flags},
        "environment": {name: value for name, value in os.environ.items() if name.startswith(("HERMES_", "XDG_"))},
    }
    for path in socket_folder().glob("*.sock"):
        with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_PATIENCE)
            connection.connect(str(path))
            connection.sendall(json.dumps(request).encode() + b"\n")
            if (answer := connection.makefile("rb").read()).endswith(b"\n"):
                return answer
    return None
