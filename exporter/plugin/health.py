"""The chat command `/health`: the bridge's screen, for those who share Hermes' bot."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from pathlib import Path

NAME = "health"
# Both engines take a plugin's command for a message while a turn runs, and no hook comes before that.
DESCRIPTION = "The monitor's status (it interrupts a running turn)"

_LONGEST_ANSWER = 64 * 1024


def command(listen: str, token_file: Path | None = None, deadline: float = 3) -> Callable[[str], Awaitable[str]]:
    """`listen` is the bridge's `HOST:PORT`. A coroutine, since 0.19 would run a plain function on its event loop."""

    async def health(_words: str = "") -> str:
        try:
            status, screen = await asyncio.wait_for(_fetch(listen, token_file), deadline)
        except TimeoutError:
            return "⚪ The monitor's bridge does not answer, so nothing may be watching this agent. Restart the bridge."
        except (OSError, ValueError):
            status, screen = b"", ""
        if not status:  # a container's published port accepts, and then closes
            return "⚪ No bridge runs on this machine, so there is no status. Start one with `hermes-bridge run`."
        if status == b"503":
            return "⚪ The monitor's bridge has only just started. Ask again in a moment."
        if status == b"401":
            return "⚪ The bridge on this machine watches another home, or cannot read this one. See its message."
        if status != b"200" or not screen:
            return "⚪ What listens on the bridge's port gave no status. Run `hermes-bridge doctor`."
        # Outside a code block, Hermes would read a job's name as Markdown, or as a file to attach.
        return "```\n" + screen.replace("`", "'").replace("MEDIA:", "MEDIA\u2060:") + "\n```"

    return health


async def _fetch(listen: str, token_file: Path | None) -> tuple[bytes, str]:
    token = b""
    with contextlib.suppress(OSError):
        token = token_file.read_bytes().strip() if token_file else b""
    host, _, port = listen.rpartition(":")
    loopback = "::1" if host.startswith("[") else host if host.startswith("127.") else "127.0.0.1"
    reader, writer = await asyncio.open_connection(loopback, int(port))
    try:
        writer.write(b"GET /screen HTTP/1.0\r\nAuthorization: Bearer %b\r\n\r\n" % token)
        answer = b""
        while chunk := await reader.read(_LONGEST_ANSWER - len(answer)):
            answer += chunk
    finally:
        writer.close()
    head, _, body = answer.partition(b"\r\n\r\n")
    return head.partition(b" ")[2][:3], body.decode(errors="replace").strip()
