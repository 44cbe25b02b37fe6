"""What a service manager is to run: this call, in a form that works from any folder with no shell around it."""

import json
import os
import site
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import NamedTuple

from exporter.base.clean import mask_secrets
from exporter.base.errors import SetupError
from exporter.console.settings import default_file
from exporter.settings import values
from exporter.settings.fields import About
from exporter.settings.schema import CommonSettings
from exporter.settings.typed import Typed, every_setting, from_environment, variable_names

DESCRIPTIONS = {
    "bridge": "Hermes status message and alerts",
    "exporter": "Hermes metrics for Prometheus",
    "watchdog": "Hermes watchdog",
}
_FOLDER_VARIABLES = (
    *("HERMES_HOME", "HERMES_KANBAN_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"),
    *("CODEX_HOME", "CLAUDE_CONFIG_DIR", "SSL_CERT_FILE", "SSL_CERT_DIR"),
)
_PROXIES = ("TELEGRAM_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_HERMES_BOT = "bridge.telegram.use_hermes_bot"
BAD_SETTINGS = 2
"""The exit status that no retry mends. Under `HERMES_SUPERVISED`, a fault that may pass has another."""


@dataclass(frozen=True)
class ServiceJob:
    name: str
    description: str
    command: tuple[str, ...]
    environment: Mapping[str, str]
    secrets: tuple[str, ...]
    """Names of the variables that it needs, but that a file which all may read must not hold."""
    secrets_file: Path
    every: int | None = None
    """Seconds between runs; `None` for one that stays running."""


class Printout(NamedTuple):
    file: str
    steps: list[str]


def secrets_file() -> Path:
    return default_file().with_name("secrets.env")


def build_job(
    program: str,
    flags: Mapping[str, Typed],
    settings: CommonSettings,
    secret_variables: Iterable[str] = (),
    source: str | None = None,
    every: int | None = None,
) -> ServiceJob:
    start, needed = start_of("exporter" if program == "exporter" else "bridge")
    watchdog = ["watchdog", "--send", *(("--source", source) if source else ())]
    words = [*start, *{"bridge": ["run"], "exporter": [], "watchdog": watchdog}[program]]
    secrets, known = [], dict(every_setting(type(settings)))
    for key, typed in flags.items():
        items = typed.value if isinstance(typed.value, list) else [typed]
        if any(_is_secret(key, known.get(key), str(item.value)) for item in items):
            secrets.append(variable_names(key)[0])
        elif key == _HERMES_BOT:
            words.append(typed.origin)
        else:
            words += (word for item in items for word in (typed.origin, _portable(key, known.get(key), item)))
    variables = [
        (typed.origin, _portable(key, known.get(key), typed), _is_secret(key, known.get(key), os.environ[typed.origin]))
        for key, typed in from_environment(type(settings), os.environ).items()
        if key not in flags and (program != "exporter" or not key.startswith("bridge."))
    ]
    variables += _surroundings()
    secrets += (name for name, _, is_secret in variables if is_secret)
    named = (*secret_variables, *_named_variables(settings.exporter if program == "exporter" else settings))
    secrets += (name for name in named if os.environ.get(name, "").strip())
    environment = {name: value for name, value, is_secret in variables if not is_secret}
    environment |= needed | {"HERMES_SUPERVISED": "1"}
    for what, text in (*(("a flag or path", word) for word in words), *environment.items()):
        if not text.isprintable():
            raise SetupError(f"{what} holds a line break or other unprintable character; remove it")
    name, unique = f"hermes-{program}", tuple(dict.fromkeys(secrets))
    return ServiceJob(name, DESCRIPTIONS[program], tuple(words), environment, unique, secrets_file(), every)


def start_of(package: str) -> tuple[list[str], dict[str, str]]:
    """The first words of the command for `bridge` or `exporter`, and the variables that it needs."""
    root = Path(__file__).parents[2]
    called = Path(sys.argv[0]).absolute()
    script = called.with_name(f"hermes-{package}")
    # Set even where it is empty: a `bridge.py` on the service manager's own PYTHONPATH must not shadow ours.
    if called.name in ("hermes-bridge", "hermes-exporter") and script.is_file():
        return [str(script)], {"PYTHONPATH": ""}
    installed = str(root) in (*site.getsitepackages(), site.getusersitepackages())
    # -P: nor must one in the service's working folder.
    return [sys.executable, "-P", "-m", package], {"PYTHONPATH": "" if installed else str(root)}


def run_own(package: str, *words: str) -> bool:
    """Run one of our commands on this terminal. True if it worked."""
    start, needed = start_of(package)
    return subprocess.run([*start, *words], env=os.environ | needed).returncode == 0


def _surroundings() -> Iterator[tuple[str, str, bool]]:
    """Another state folder would mean a second message; another PATH, that `hermes` is not found."""
    for name in _FOLDER_VARIABLES:
        if value := os.environ.get(name, "").strip():
            yield name, _absolute(value), False
    for name in ("TZ", *_PROXIES, *map(str.lower, _PROXIES)):
        if value := os.environ.get(name, ""):
            yield name, value, "@" in value
    if folders := [each for each in os.environ.get("PATH", "").split(os.pathsep) if Path(each).is_absolute()]:
        yield "PATH", os.pathsep.join(dict.fromkeys(folders)), False


def _named_variables(setting: object, key: object = "") -> Iterator[str]:
    """A setting whose last word is `env` names variables, which may hold secrets."""
    if isinstance(setting, str) and str(key).rpartition("_")[2] == "env":
        yield setting
    elif isinstance(setting, tuple):
        yield from (name for each in setting for name in _named_variables(each, key))
    elif is_dataclass(setting) or isinstance(setting, Mapping):
        inner = setting if isinstance(setting, Mapping) else vars(setting)
        yield from (name for inner_key, each in inner.items() for name in _named_variables(each, inner_key))


def _is_path(key: str, about: About | None) -> bool:
    return key == "config" or key.endswith("_file") or bool(about and about.parse is values.path)


def _is_secret(key: str, about: About | None, value: str) -> bool:
    if _is_path(key, about):
        return False
    inner = every_setting(about.entry) if about and about.entry else ()
    if about and (about.secret or any(each.secret for _, each in inner)):
        return True
    return "://" in value and ("?" in value or mask_secrets(value) != value)


def _portable(key: str, about: About | None, typed: Typed) -> str:
    if isinstance(typed.value, str):
        return _absolute(typed.value) if _is_path(key, about) else typed.value
    return json.dumps(_with_absolute_files(typed), ensure_ascii=False)


def _with_absolute_files(typed: Typed, key: str = "") -> object:
    if isinstance(typed.value, list):
        return [_with_absolute_files(item) for item in typed.value]
    if isinstance(typed.value, dict):
        return {name: _with_absolute_files(item, name) for name, item in typed.value.items()}
    return _absolute(typed.value) if typed.value and key.endswith("_file") else typed.value


def _absolute(path: str) -> str:
    return os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111 - resolve() would follow links
