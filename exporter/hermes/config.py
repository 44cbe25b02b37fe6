"""A profile's `config.yaml` and `.env`, read as the engine reads them."""

import hashlib
import io
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import yaml

from exporter.base.errors import Unknown
from exporter.base.files import MAX_TEXT_BYTES, YAML_LOADER, check_count, check_yaml, decode_typed, decode_utf8
from exporter.hermes.fields import to_number
from exporter.hermes.files import Files

CONFIG_FILE = "config.yaml"
WRITTEN_BY_HERMES = ("_config_version", "onboarding")
_VARIABLE = re.compile(r"\$\{(?:env:)?([^}]+)\}")


class Malformed(Unknown):
    """Hermes cannot parse it either. A second argument is the number of the line."""

    def __str__(self) -> str:
        return str(self.args[0])


class Unresolved(Unknown):
    """The value names a variable that only the engine's environment has."""


def bare_model(model: str) -> str:
    """Hermes adds or drops the vendor in front, as each provider wants it."""
    return model.rpartition("/")[2]


class HermesConfig:
    """Keys are dotted paths, such as `memory.provider`."""

    def __init__(self, tree: Mapping[object, object], variables: Callable[[], Mapping[str, str]]) -> None:
        self.tree = tree
        self._variables = variables

    def get(self, key: str, default: object = None) -> object:
        """The value with `${VAR}` expanded; `default` if the key is absent, but `None` if it is null."""
        value: object = self.tree
        for part in key.split("."):
            if not isinstance(value, Mapping) or part not in value:
                return default
            value = value[part]
        if isinstance(value, str) and "${" in value:
            variables = self._variables()
            value = _VARIABLE.sub(lambda match: variables.get(match[1], match[0]), value)
            if _VARIABLE.search(value):
                raise Unresolved(f"{key} names an unset variable")
        if isinstance(value, list | dict):
            check_count(len(value), CONFIG_FILE, "entries")
        return value

    def text(self, key: str, default: str = "") -> str:
        value = self.get(key)
        return str(value).strip() if isinstance(value, str | int | float) and value is not False else default

    @property
    def model(self) -> str:
        return self.text("model.default") or self.text("model.model") or self.text("model")

    def flag(self, key: str, default: bool) -> bool:
        value = self.get(key, default)
        return value.strip().lower() in ("true", "yes", "on", "1") if isinstance(value, str) else bool(value)

    def number(self, key: str) -> float | None:
        """`None` if it is absent, null or no number."""
        return to_number(self.get(key))


def read_config(files: Files, profile: Path) -> HermesConfig:
    tree = files.parse(profile / CONFIG_FILE, parse_config, MAX_TEXT_BYTES)
    return HermesConfig(tree or {}, lambda: read_env(files, profile))


def read_env(files: Files, profile: Path) -> Mapping[str, str]:
    return files.parse(profile / ".env", _parse_env, MAX_TEXT_BYTES) or {}


def parse_config(data: bytes) -> Mapping[object, object]:
    try:
        text = decode_utf8(data, CONFIG_FILE)
    except Unknown as error:
        raise Malformed(*error.args) from None
    try:
        check_yaml(text, CONFIG_FILE)
        tree = yaml.load(text, YAML_LOADER)
    except yaml.MarkedYAMLError as error:
        raise Malformed(
            f"{CONFIG_FILE} is not valid YAML", error.problem_mark and error.problem_mark.line + 1
        ) from None
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError):  # the last four: bad dates and tags
        raise Malformed(f"{CONFIG_FILE} is not valid YAML") from None
    if tree and not isinstance(tree, dict):
        raise Malformed(f"{CONFIG_FILE} has an unexpected shape")
    return tree or {}


def _parse_env(data: bytes) -> Mapping[str, str]:
    from dotenv import dotenv_values

    try:
        text = decode_typed(data, ".env")
    except Unknown:
        text = data.decode("latin-1")  # as the engine does
    check_count(text.count("\n"), ".env", "lines")
    return {key: value for key, value in dotenv_values(stream=io.StringIO(text)).items() if value is not None}


def digest(salt: str, value: object) -> str:
    return hashlib.sha256(ascii((salt, _canonical(value))).encode()).hexdigest()[:24]


def _canonical(value: object) -> object:
    """The same for values that differ only in the order of their keys. Changing this voids stored baselines."""
    if isinstance(value, Mapping):
        return {"map": sorted(ascii((str(key), _canonical(item))) for key, item in value.items())}
    if isinstance(value, set):
        return {"set": sorted(map(str, value))}
    if isinstance(value, list | tuple):
        return [_canonical(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int) and not isinstance(value, bool):
        return {"number": hex(value)}  # Python refuses to write a huge one in decimal
    return value if isinstance(value, str | bool | float | None) else {"other": str(value)}
