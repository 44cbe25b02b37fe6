"""Adding another machine's exporter to the bridge, and removing it."""

import os
import re
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from bridge.feeds.exporters import name_of
from bridge.feeds.feed import look_once
from bridge.host.carry_over import has_watched_this_machine, in_effect
from bridge.host.state import bridge_folder, is_embedded
from bridge.settings import ExporterTarget, Settings, load_settings
from exporter.base.clock import Clock
from exporter.base.errors import SetupError
from exporter.base.logs import keep_secret, start_logging
from exporter.console.commandline import named_file, overriding_flags
from exporter.console.settings import default_file
from exporter.hermes.home import NoHome, find_home
from exporter.model.issues import Health
from exporter.service.draft import Draft
from exporter.service.manager import machines_manager
from exporter.settings import values

_KEY = "bridge.exporters"
_VARIABLE = "HERMES_BRIDGE_EXPORTERS"
_LINE = re.compile(r"(https?://)([^@/\s]+)@([^@\s]+/metrics)")
_COPY_IT = "copy the one line that `hermes-exporter share` printed, from http to /metrics"
_FIXES = {
    "token refused": "the token in the line is wrong; run `hermes-exporter share` there again, and copy its line",
    "no connection": "nothing answers at that address; check it, the network and any firewall, and that it runs",
}


def typed_settings() -> Settings:
    """With the entries as the file has them."""
    start_logging("warning")
    return load_settings(named_file(), os.environ, overriding_flags())


def read_line(pasted: str) -> tuple[str, str]:
    """Its URL and its token."""
    line = pasted.strip().lstrip("\ufeff").strip("<>\"'`")
    if found := _LINE.fullmatch(line):
        keep_secret(token := unquote(found[2]))
        with suppress(ValueError):
            return values.url(found[1] + found[3]), token
        raise SetupError(f"the address in the line is no address; {_COPY_IT}")
    # A prompt ends at the first line break, and leaves only the beginning.
    if _LINE.fullmatch("".join(line.split())) or (line.startswith("http") and not line.endswith("/metrics")):
        raise SetupError(f"the line has a line break in it, or is cut off; {_COPY_IT}")
    raise SetupError(f"that is not a line from `share`; {_COPY_IT}")


def add_machine(settings: Settings, name: str, url: str, token: str) -> Health:
    """`settings` are as they were typed. The same name again takes the new address and token."""
    draft, listed = _draft(settings), settings.bridge.exporters
    if twin := next((each for each in listed if each.url == url and name_of(each) != name), None):
        raise SetupError(f"that exporter is watched already, as `{name_of(twin)}`")
    health = _try(settings, url, token)
    old = _index_of(settings, name)
    if old is not None:
        _drop(draft, settings, old)
    draft.append(_KEY, {"name": name, "url": url, "token_file": draft.keep_secret(f"{name}.token", token)})
    if not listed and _has_hermes(settings):
        draft.set("bridge.local", True)
    draft.write()
    if old is not None:
        _delete_token(draft, listed[old], unless=draft.entries(_KEY)[-1]["token_file"])
    return health


def remove_machine(settings: Settings, name: str) -> None:
    draft, listed = _draft(settings), settings.bridge.exporters
    if (index := _index_of(settings, name)) is None:
        raise SetupError(f"no machine has that name; there are: {', '.join(map(name_of, listed)) or 'none'}")
    if len(listed) == 1 and not is_embedded(in_effect(settings)):
        raise SetupError("it is all that this bridge watches; `hermes-bridge uninstall` removes the bridge")
    _drop(draft, settings, index)
    if len(listed) == 1:
        draft.drop("bridge.local")
    draft.write()
    _delete_token(draft, listed[index])


def _draft(settings: Settings) -> Draft:
    if settings.bridge.prometheus.url:
        raise SetupError("this bridge reads a Prometheus; add and remove its targets there")
    manager = machines_manager()
    words = {word.partition("=")[0] for word in manager.words(manager.files("hermes-bridge")[0])}
    if os.environ.get(_VARIABLE) or words & {"--exporter", "--prometheus", _VARIABLE}:
        raise SetupError(f"a flag or variable of the bridge would beat the settings file; move it to `{_KEY}` first")
    return Draft(named_file() or default_file(), Settings)


def _index_of(settings: Settings, name: str) -> int | None:
    return next(
        (at for at, each in enumerate(settings.bridge.exporters) if name_of(each).lower() == name.lower()), None
    )


def _drop(draft: Draft, settings: Settings, index: int) -> None:
    if index == 0 and not settings.bridge.state_dir and not is_embedded(in_effect(settings)):
        draft.set("bridge.state_dir", str(bridge_folder(settings)))  # it is named after the first
    draft.drop(_KEY, index)


def _delete_token(draft: Draft, target: ExporterTarget, unless: str = "") -> None:
    """Only a file that `add` made."""
    file = target.token_file
    if (
        file
        and str(file) != unless
        and file.parent == draft.path.parent
        and file.name.startswith(f"{target.name}.token")
    ):
        file.unlink(missing_ok=True)


def _has_hermes(settings: Settings) -> bool:
    try:
        return bool(find_home(settings.exporter.home, os.environ))
    except NoHome:
        return has_watched_this_machine(settings)


def _try(settings: Settings, url: str, token: str) -> Health:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        print(token, file=file, flush=True)
        alone = replace(settings.bridge, local=False, exporters=(ExporterTarget(url, "new", Path(file.name)),))
        [installation] = look_once(replace(settings, bridge=alone), Clock()).installations
    if failure := installation.failure:
        fix = _FIXES.get(failure, "check that this is the address of `hermes-exporter`")
        raise SetupError(f"{url}: {failure}, so nothing was saved: {fix}")
    return installation.health
