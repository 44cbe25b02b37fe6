"""Whether an installed plugin can be at work."""

import re
from collections.abc import Iterator

from exporter import __version__
from exporter.base.files import MAX_TEXT_BYTES
from exporter.plugin.record import NAME
from exporter.probes.gateway.liveness import serving_gateway
from exporter.probes.plugin.files import is_enabled, plugin_folder
from exporter.probes.plugin.reports import plugin_reports
from exporter.probes.version.number import order
from exporter.sdk.checkup import Checkup, Level
from exporter.sdk.source import Context


def examine(context: Context) -> Iterator[Checkup]:
    version = context.files.parse(plugin_folder(context.path) / "plugin.yaml", _version, MAX_TEXT_BYTES)
    if version is None:
        return
    home = "" if context.profile.is_root else f" --home {context.path}"
    install = f"run `hermes-exporter plugin install{home}` with the flags that you gave it, and restart the gateway"
    gateway = serving_gateway(context)
    if not is_enabled(context.profile):
        yield Checkup(Level.WARNING, "Plugin", f"it is installed, but Hermes has `{NAME}` disabled; {install}")
    elif order(version) < order(__version__):
        yield Checkup(Level.WARNING, "Plugin", f"it is older ({version}) than the monitor ({__version__}); {install}")
    elif gateway and gateway.up and not gateway.guest and not plugin_reports(context).gateway:
        yield Checkup(Level.WARNING, "Plugin", "the gateway has not loaded it; restart the gateway")
    else:
        yield Checkup(Level.PASSED, "Plugin", "it is enabled and up to date")


def _version(manifest: bytes) -> str:
    found = re.search(rb"^version:\W*(\d+(?:\.\d+)*)", manifest, re.MULTILINE)
    return found[1].decode() if found else "0"
