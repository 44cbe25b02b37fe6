"""The rules files that the engine would load from a directory now, and the text that it would make of them."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from exporter.base.files import MAX_TEXT_BYTES, list_folder, stat_regular
from exporter.hermes.files import Files

_BOM = "\ufeff"
_NAME_IN_REASONS = "a rules file"
_NOT_UTF8 = "\ud800"  # no decoded text can equal it


@dataclass(frozen=True)
class PromptSection:
    label: str
    text: str = field(repr=False)
    changed_at: float

    @property
    def heading(self) -> str:
        return f"## {self.label}\n\n"

    @property
    def file(self) -> str:
        """One of a few fixed names: the folders in a label, and the name of a Cursor rule, are the user's own."""
        return ".cursor/rules" if self.label.endswith(".mdc") else Path(self.label).name


@dataclass(frozen=True)
class Rules:
    sections: tuple[PromptSection, ...]
    undecodable: tuple[PromptSection, ...]
    """Files that would have been loaded, were they UTF-8. The engine skips them without a word."""


def find_rules(files: Files, directory: Path, *, reads_parents: bool) -> Rules:
    return _Search(files, directory.resolve(), reads_parents).run()


def has_text(path: Path) -> bool:
    status = stat_regular(path, _NAME_IN_REASONS)
    return status is not None and status.st_size > 0


class _Search:
    def __init__(self, files: Files, directory: Path, reads_parents: bool) -> None:
        self._files = files
        self._reads_parents = reads_parents
        self._directory = directory
        self._undecodable: list[PromptSection] = []
        folders = [directory, *directory.parents]
        # os.path never raises for a parent that may not be looked into.
        depth = next((n for n, folder in enumerate(folders) if os.path.exists(f"{folder}/.git")), 0)  # noqa: PTH110
        self._up_to_git_root = folders[: depth + 1]

    def run(self) -> Rules:
        """The first kind that has any text wins."""
        kinds = (
            self._hermes(),
            self._agents() if self._reads_parents else self._first_of(("AGENTS.md", "agents.md")),
            self._first_of(("CLAUDE.md", "claude.md")),
            self._cursor(),
        )
        found = next(filter(None, map(tuple, kinds)), ())
        sections = (PromptSection(each.label, each.text.removeprefix(_BOM), each.changed_at) for each in found)
        return Rules(tuple(sections), tuple(self._undecodable))

    def _hermes(self) -> Iterator[PromptSection]:
        paths = (folder / name for folder in self._up_to_git_root for name in (".hermes.md", "HERMES.md"))
        path = next((each for each in paths if stat_regular(each, _NAME_IN_REASONS)), None)
        if path and (section := self._read(path, path.name)):
            yield PromptSection(section.label, _without_front_matter(section.text), section.changed_at)

    def _agents(self) -> Iterator[PromptSection]:
        seen = set()
        for depth in reversed(range(len(self._up_to_git_root))):
            for section in self._first_of(("AGENTS.override.md", "AGENTS.md", "agents.md"), depth):
                if section.text not in seen:
                    seen.add(section.text)
                    yield section

    def _first_of(self, names: Iterable[str], depth: int = 0) -> Iterator[PromptSection]:
        for name in names:
            if section := self._read(self._up_to_git_root[depth] / name, f"..{os.sep}" * depth + name):
                yield section
                return

    def _cursor(self) -> Iterator[PromptSection]:
        folder = self._directory / ".cursor" / "rules"
        more = [f".cursor/rules/{path.name}" for path in list_folder(folder)] if folder.is_dir() else []
        labels = (".cursorrules", *(label for label in more if label.endswith(".mdc")))
        yield from filter(None, (self._read(self._directory / label, label) for label in labels))

    def _read(self, path: Path, label: str) -> PromptSection | None:
        status = stat_regular(path, _NAME_IN_REASONS)
        text = self._files.parse(path, _decode, MAX_TEXT_BYTES, _NAME_IN_REASONS) if status else None
        if text and self._reads_parents:  # these engines drop a BOM before they strip, and earlier ones after
            text = text.removeprefix(_BOM).lstrip()
        if status is None or not text:
            return None
        if text == _NOT_UTF8:
            self._undecodable.append(PromptSection(label, "", status.st_mtime))
            return None
        return PromptSection(label, text, status.st_mtime)


def _decode(data: bytes) -> str:
    try:
        return data.decode().replace("\r\n", "\n").replace("\r", "\n").strip()
    except UnicodeDecodeError:
        return _NOT_UTF8


def _without_front_matter(text: str) -> str:
    text = text.lstrip(_BOM)
    _, closed, body = text[3:].partition("\n---")
    return (body.lstrip("\n") or text) if closed and text.startswith("---") else text
