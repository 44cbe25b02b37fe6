"""Settings as they were typed, in the file or the environment: text, lists and maps, each with its origin."""

import difflib
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from exporter.base.clean import clean
from exporter.base.errors import SetupError, Unknown
from exporter.base.files import MB, YAML_LOADER, check_yaml, decode_typed, read_bytes
from exporter.settings.fields import About, members

log = logging.getLogger(__name__)

_SECRET_VARIABLES = {"HERMES_BRIDGE_TELEGRAM_TOKEN", "HERMES_BRIDGE_DISCORD_TOKEN"}
_MAX_BYTES = 1 * MB
_NULL_TAG = "tag:yaml.org,2002:null"
_MERGE_TAG = "tag:yaml.org,2002:merge"


@dataclass(frozen=True)
class Typed:
    value: "str | list[Typed] | dict[str, Typed] | None"
    origin: str
    """Where a person would go to change it: a file and line, a variable or a flag."""
    folder: Path | None = None
    """What a relative path is relative to; the working directory if `None`."""

    def plain(self) -> object:
        if isinstance(self.value, list):
            return [item.plain() for item in self.value]
        if isinstance(self.value, dict):
            return {key: item.plain() for key, item in self.value.items()}
        return self.value


def every_setting(section: Any, prefix: str = "") -> Iterator[tuple[str, About]]:
    for name, member in members(section).items():
        if isinstance(member, About):
            yield prefix + name, member
        else:
            yield from every_setting(member, f"{prefix}{name}.")


def variable_names(key: str) -> list[str]:
    name = key.replace(".", "_").upper()
    return [f"HERMES_{name}"] if "." in key else [f"HERMES_EXPORTER_{name}", f"HERMES_BRIDGE_{name}"]


def from_environment(schema: type, environment: Mapping[str, str]) -> dict[str, Typed]:
    """By dotted key. An empty variable counts as unset, as Compose passes those that nobody set."""
    found = {}
    # HERMES_EXPORTER_VERSION is what people call an image's tag.
    for key in (key for key, _ in every_setting(schema) if key != "version"):
        for name in variable_names(key):
            value = environment.get(name, "").strip()
            if value.startswith("{") or (value.startswith("[") and value.endswith("]")):
                found[key] = from_text(value, name, None)
            elif value:
                found[key] = Typed(value, name)
    _warn_of_typos(schema, environment)
    return found


def _warn_of_typos(schema: type, environment: Mapping[str, str]) -> None:
    """No error, since Kubernetes and the like add variables with our prefixes too."""
    known = {name for key, _ in every_setting(schema) for name in variable_names(key)} | _SECRET_VARIABLES
    for name in sorted(environment.keys() - known):
        if name.upper().startswith(("HERMES_EXPORTER_", "HERMES_BRIDGE_")):
            for close in difflib.get_close_matches(name.upper(), known, n=1, cutoff=0.88):
                log.warning("%s is no setting and is ignored; did you mean %s?", clean(name), close)


def from_file(path: Path) -> Typed | None:
    try:
        data = read_bytes(path, _MAX_BYTES, str(path))
        return None if data is None else from_text(decode_typed(data, str(path)), str(path), path.absolute().parent)
    except Unknown as error:
        raise SetupError(f"{error}; the settings must be a readable YAML text file") from None


def from_text(text: str, name: str, folder: Path | None) -> Typed:
    text = text.replace("\u00a0", " ")  # indentation pasted from a web page
    try:
        check_yaml(text, name)
        root = yaml.compose(text, YAML_LOADER)
    except Unknown as error:
        raise SetupError(f"{error}; simplify it") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        opened = error.context_mark.line + 1 if error.context_mark else line
        start = f" in what starts on line {opened}" if opened != line else ""
        raise SetupError(
            f"{name}, line {line}: {error.problem}{start}; indent with spaces, and put odd values in single quotes"
        ) from None
    except (yaml.YAMLError, UnicodeError):
        line = next((n for n, row in enumerate(text.split("\n"), 1) if not row.expandtabs().isprintable()), 1)
        raise SetupError(f"{name}, line {line}: a control character; delete it") from None
    return _convert(root, 1, name, folder) if root else Typed(None, name)


def _convert(node: yaml.Node, line: int, name: str, folder: Path | None) -> Typed:
    # Scalars stay text: YAML would read the job id 012345670123 as octal and 22:00 as minutes.
    origin = f"{name}, line {line}" if folder else name
    if isinstance(node, yaml.ScalarNode):
        return Typed(None if node.tag == _NULL_TAG else node.value, origin, folder)
    if isinstance(node, yaml.SequenceNode):
        return Typed([_convert(item, item.start_mark.line + 1, name, folder) for item in node.value], origin, folder)
    own: dict[str, Typed] = {}
    merged: dict[str, Typed] = {}
    for key, value in node.value:
        entry = _convert(value, key.start_mark.line + 1, name, folder)
        if key.tag == _MERGE_TAG and isinstance(entry.value, dict):
            merged |= entry.value
        elif not isinstance(key, yaml.ScalarNode):
            raise SetupError(f"{entry.origin}: a key must be a single word; check the brackets")
        elif key.value in own:
            raise SetupError(f"{entry.origin}: `{clean(key.value)}` is repeated; keep one of the two")
        else:
            own[key.value] = entry
    return Typed(merged | own, origin, folder)
