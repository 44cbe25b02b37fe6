"""The settings file and the secrets beside it, changed in memory and written only at the end."""

import io
import os
import re
import shlex
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.util import load_yaml_guess_indent

from exporter.base.errors import SetupError
from exporter.base.files import decode_typed
from exporter.base.store import write_atomically
from exporter.console.settings import parse_as
from exporter.service.job import ServiceJob
from exporter.settings.schema import CommonSettings
from exporter.settings.typed import from_text

_HEAD = re.compile(r"\A(?:(?:---)?[ \t]*(?:#.*)?\n)*")
"""What stands above the first key. The library would drop it in a file with `---`, or with no key at all."""


class Draft:
    def __init__(self, path: Path, schema: type[CommonSettings]) -> None:
        """The file has been loaded as settings already, or does not exist."""
        self.path = path.absolute()
        self._schema = schema
        self.answered: list[str] = []
        self._secrets: dict[Path, str] = {}
        saved = path.read_bytes() if path.exists() else b""
        self._line_end = "\r\n" if b"\r" in saved else "\n"
        self._before = re.sub(r"(?<=[^\n])\Z", "\n", decode_typed(saved, str(path))).replace("\u00a0", " ")
        body = _HEAD.sub("", self._before)
        self._head = self._before.removesuffix(body)
        self._yaml = YAML()
        self._yaml.preserve_quotes, self._yaml.width = True, 4096
        try:
            tree, indent, dash = load_yaml_guess_indent(body, yaml=self._yaml)
        except (YAMLError, ValueError):
            raise self._cannot_edit() from None
        nested = re.search(r"^( +)[^\s#-]", self._before, re.MULTILINE)
        step = len(nested[1]) if nested else 2
        self._yaml.indent(
            mapping=step, sequence=step + 2 if dash is None else indent, offset=step if dash is None else dash
        )
        self._tree = tree or CommentedMap()
        self._expected: Any = self._as_read(self._before)

    def get(self, key: str) -> Any:
        """As the file has it, whatever the environment says."""
        node = self._expected
        for name in key.split("."):
            node = node.get(_spelling(node, name)) if isinstance(node, dict) else None
        return node

    def set(self, key: str, value: object) -> None:
        """`None` empties the setting, and leaves its line with any comment on it."""
        self.answered.append(key)
        if self.get(key) != _as_text(value):
            for tree, stored in ((self._tree, value), (self._expected, _as_text(value))):
                _put(*_holder(tree, key), stored)

    def append(self, key: str, entry: Mapping[str, str]) -> None:
        self.answered.append(key)
        for tree in (self._tree, self._expected):
            section, name = _holder(tree, key)
            if not isinstance(present := section.get(name), list):
                _put(section, name, CommentedSeq([present] if present else []))
            section[name].append(dict(entry))

    def entries(self, key: str) -> list[Any]:
        return present if isinstance(present := self.get(key), list) else [present] if present else []

    def drop(self, key: str, index: int | None = None) -> None:
        """One entry of a list, or the whole setting. A list goes with its last entry."""
        self.answered.append(key)
        is_last = index is None or len(self.entries(key)) == 1
        for tree in (self._tree, self._expected) if self.get(key) is not None else ():
            section, name = _holder(tree, key)
            del (section if is_last else section[name])[name if is_last else index]

    def keep_secret(self, file_name: str, secret: str) -> str:
        """The path of a new file for it. One that holds something else may be in use, and stays."""
        paths = (self.path.with_name(f"{file_name}{f'.{number}' if number > 1 else ''}") for number in range(1, 1000))
        path = next(each for each in paths if not each.exists() or each.read_bytes().strip() == secret.encode())
        self._secrets[path] = f"{secret}\n"
        return str(path)

    def write(self) -> bool:
        """False if there was nothing to change. The settings come last: until then nothing names the new files."""
        text = self._text()
        with uninterrupted():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            for path, secret in self._secrets.items():
                write_atomically(path, secret.encode())
            if text is not None:
                replace_file(self.path, text.replace("\n", self._line_end))
        return text is not None

    def _text(self) -> str | None:
        if self._expected == self._as_read(self._before):
            return None
        parse_as(self._schema, self._expected)
        self._yaml.dump(self._tree, dumped := io.StringIO())
        text = self._head + dumped.getvalue()
        # The library drops some comments, such as those inside brackets.
        comments = re.findall(r"(?:^|(?<=\s))#.*", self._before, re.MULTILINE)
        text = "".join(f"{each}\n" for each in comments if each.rstrip() not in text) + text
        if self._as_read(text) != self._expected:
            raise self._cannot_edit()
        return text

    def _as_read(self, text: str) -> object:
        return from_text(text, str(self.path), None).plain() or {}

    def _cannot_edit(self) -> SetupError:
        return SetupError(
            f"{self.path} cannot be rewritten without changing another setting, so it was left alone; "
            "put its numbers and dates in quotes, and write out its anchors"
        )


def _spelling(section: Mapping[str, object], name: str) -> str:
    return next((key for key in section if key.strip().lower().replace("-", "_") == name), name)


def _holder(tree: Any, key: str) -> tuple[Any, str]:
    *sections, last = key.split(".")
    for name in sections:
        if not isinstance(tree.get(name := _spelling(tree, name)), dict):
            _put(tree, name, {})
        tree = tree[name]
    return tree, _spelling(tree, last)


def _put(section: Any, name: str, value: object) -> None:
    # To the library, the comment above the next section belongs to this one's last line.
    if name not in section and isinstance(section, CommentedMap) and section.lc.col and not section.ca.comment:
        section.insert(0, name, value)
    else:
        section[name] = value


def _as_text(value: object) -> object:
    """As the settings read it back."""
    if isinstance(value, dict):
        return {key: _as_text(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_as_text, value))
    return str(value).lower() if isinstance(value, int | float) else value


def update_secrets(job: ServiceJob, overruled: set[str]) -> None:
    """An overruled line is commented out, so that no secret is lost. Of two lines with one name, the last counts."""
    file = job.secrets_file
    text, saved = (file.read_text("utf-8"), dotenv_values(file, interpolate=False)) if file.exists() else ("", {})
    rows = [f"# {row}" if row.partition("=")[0].strip() in overruled else row for row in text.splitlines()]
    rows += (f"{name}={shlex.quote(os.environ[name])}" for name in job.secrets if saved.get(name) != os.environ[name])
    if rows != text.splitlines():
        replace_file(file, "\n".join((*rows, "")))


def replace_file(path: Path, text: str, mode: int = 0o600) -> None:
    """A link stays a link, and a file keeps its mode."""
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path.resolve(), text.encode(), path.stat().st_mode & 0o777 if path.exists() else mode)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ctrl-C waits until the end of the block."""
    pressed: list[object] = []
    before = signal.signal(signal.SIGINT, lambda *signalled: pressed.append(signalled))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
    if pressed:
        raise KeyboardInterrupt
