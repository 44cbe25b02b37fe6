"""What this call was given, in a form that works from any folder with no shell around it."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bridge.channels.registry import all_services
from bridge.settings import Settings
from exporter.base.clean import mask_secrets
from exporter.settings import values
from exporter.settings.typed import Typed, every_setting, from_environment, variable_names
from exporter.sources.limits.settings import LimitsSettings

_FOLDER_VARIABLES = (
    *("HERMES_HOME", "HERMES_KANBAN_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"),
    *("CODEX_HOME", "CLAUDE_CONFIG_DIR", "SSL_CERT_FILE", "SSL_CERT_DIR"),
)
_PROXIES = ("TELEGRAM_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_HERMES_BOT = "bridge.telegram.use_hermes_bot"


@dataclass
class Invocation:
    arguments: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    secrets: list[str] = field(default_factory=list)

    def add_variable(self, name: str, value: str, *, secret: bool = False) -> None:
        if secret:
            self.secrets.append(name)
        else:
            self.environment[name] = value


def current_invocation(
    flags: Mapping[str, Typed], environment: Mapping[str, str], settings: Settings, *, bridge: bool
) -> Invocation:
    """Without `bridge`, only what the exporter uses."""
    invocation = Invocation()
    for key, typed in flags.items():
        items = typed.value if isinstance(typed.value, list) else [typed]
        if any(_is_secret(key, str(item.value)) for item in items):
            invocation.secrets.append(variable_names(key)[0])
        elif key == _HERMES_BOT:
            invocation.arguments.append(typed.origin)
        else:
            invocation.arguments += (word for item in items for word in (typed.origin, _portable(key, item)))
    for key, typed in from_environment(Settings, environment).items():
        if key not in flags and (bridge or not key.startswith("bridge.")):
            invocation.add_variable(
                typed.origin, _portable(key, typed), secret=_is_secret(key, environment[typed.origin])
            )
    _add_surroundings(invocation, environment)
    invocation.secrets += (name for name in _secret_variables(settings, bridge) if environment.get(name, "").strip())
    return invocation


def _add_surroundings(invocation: Invocation, environment: Mapping[str, str]) -> None:
    """Another state folder would mean a second message; another PATH, that `hermes` is not found."""
    for name in _FOLDER_VARIABLES:
        if value := environment.get(name, "").strip():
            invocation.add_variable(name, _absolute(value))
    for name in ("TZ", *_PROXIES, *map(str.lower, _PROXIES)):
        if value := environment.get(name, ""):
            invocation.add_variable(name, value, secret="@" in value)
    if folders := [each for each in environment.get("PATH", "").split(os.pathsep) if Path(each).is_absolute()]:
        invocation.add_variable("PATH", os.pathsep.join(dict.fromkeys(folders)))


def _secret_variables(settings: Settings, bridge: bool) -> Iterator[str]:
    if bridge:
        yield from (name for service in all_services() for name in service.secret_variables(settings))
    yield from filter(None, (source.key_env for source in settings.exporter.of(LimitsSettings).sources))


def _is_path(key: str) -> bool:
    about = dict(every_setting(Settings)).get(key)
    return key == "config" or key.endswith("_file") or bool(about and about.parse is values.path)


def _is_secret(key: str, value: str) -> bool:
    if _is_path(key):
        return False
    about = dict(every_setting(Settings)).get(key)
    inner = every_setting(about.entry) if about and about.entry else ()
    if about and (about.secret or any(each.secret for _, each in inner)):
        return True
    return "://" in value and ("?" in value or mask_secrets(value) != value)


def _portable(key: str, typed: Typed) -> str:
    if isinstance(typed.value, str):
        return _absolute(typed.value) if _is_path(key) else typed.value
    return json.dumps(_with_absolute_files(typed), ensure_ascii=False)


def _with_absolute_files(typed: Typed, key: str = "") -> object:
    if isinstance(typed.value, list):
        return [_with_absolute_files(item) for item in typed.value]
    if isinstance(typed.value, dict):
        return {name: _with_absolute_files(item, name) for name, item in typed.value.items()}
    return _absolute(typed.value) if typed.value and key.endswith("_file") else typed.value


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111 - resolve() would follow links
