"""Answering `status --format line` for a caller whose own settings would have it watch what this bridge watches."""

import asyncio
import os
import zlib
from contextlib import ExitStack, closing, suppress
from functools import cache
from pathlib import Path

import msgspec

from bridge.feeds.feed import Feed
from bridge.host.state import bridge_folder, is_embedded
from bridge.host.status_socket import socket_folder
from bridge.live.formats import ONE_LINE_FORMATS
from bridge.live.sources import LiveSource, open_source
from bridge.settings import Settings, load_settings
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.collect.runner import Runner
from exporter.hermes.home import find_home
from exporter.settings.typed import Typed


class _Request(msgspec.Struct):
    form: str
    environment: dict[str, str]
    home: str | None = None
    config: str | None = None


async def answer_status(settings: Settings, feed: Feed, clock: Clock, runner: Runner | None) -> None:
    """Runs until cancelled. Without the socket, callers only take longer."""

    @cache
    def source() -> LiveSource:
        return resources.enter_context(closing(open_source(settings, clock, lambda: feed, runner)))

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, ValueError, KeyError, SetupError):
            request = msgspec.json.decode(await reader.readline(), type=_Request)
            if _view(_settings_of(request), request.environment) == _view(settings, dict(os.environ)):
                writer.write(ONE_LINE_FORMATS[request.form](await source().read()).encode() + b"\n")

    with ExitStack() as resources, suppress(OSError, SetupError, AttributeError):  # Windows has no such sockets
        path = socket_folder() / f"{zlib.crc32(bytes(bridge_folder(settings))):08x}.sock"
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        resources.enter_context(closing(await asyncio.start_unix_server(answer, path)))
        resources.callback(path.unlink, missing_ok=True)
        path.chmod(0o600)
        await asyncio.Future()


def _settings_of(request: _Request) -> Settings:
    if request.config is None and request.environment.get("XDG_CONFIG_HOME") != os.environ.get("XDG_CONFIG_HOME"):
        raise SetupError("the caller's default settings file is not ours")
    flags = {"exporter.home": Typed(request.home, "--home")} if request.home else {}
    return load_settings(Path(request.config) if request.config else None, request.environment, flags)


def _view(settings: Settings, environment: dict[str, str]) -> object:
    """All that the line depends on."""
    exporter = settings.exporter
    if not is_embedded(settings):
        return settings.bridge.exporters, settings.bridge.prometheus
    home = find_home(exporter.home, environment).root.path.resolve()
    return home, settings.bridge.exporters, exporter.profiles, "agent" in exporter.disabled, exporter.log_timezone
