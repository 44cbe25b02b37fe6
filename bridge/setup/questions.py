"""Each question is answered by its flag, else as in a run that was cut off, else by the person, else by `--yes`."""

import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import click
import msgspec

from exporter.base.errors import SetupError
from exporter.base.store import Format, Stored

T = TypeVar("T")

_MOST_TRIES = 5
_SECRETS = ("token", "channel-url")


class _Progress(msgspec.Struct):
    answers: dict[str, str | bool] = {}
    is_written: bool = False
    """The settings hold the answers, and what follows them is left to do."""


PROGRESS_FORMAT = Format("setup", 1, _Progress)


class Questions:
    def __init__(self, flags: Mapping[str, str | bool | None], settings_file: Path, *, take_suggested: bool) -> None:
        """`flags` are by name, such as `daily-report`, and `None` where left out."""
        self.given = dict(flags)
        self.take_suggested = take_suggested
        self.resumed: Mapping[str, str | bool] = {}
        self._file = settings_file.absolute().with_suffix(f".{PROGRESS_FORMAT.file_name()}")
        self._new_folders = [folder for folder in self._file.parents if not folder.exists()]
        self._progress = Stored(self._file, PROGRESS_FORMAT, writable=True)
        self._had_terminal = sys.stdin.isatty()

    @property
    def has_person(self) -> bool:
        return self._had_terminal and not self.take_suggested

    def resume(self) -> None:
        earlier = self._progress.value.answers
        agrees = all(self.given.get(flag) in (None, answer) for flag, answer in earlier.items())
        if earlier and agrees and (not self.has_person or click.confirm("The last set-up was cut off. Go on?", True)):
            click.echo("✓ Going on with the answers of the last time.")
            self.resumed = dict(earlier)
            self.given |= earlier
        else:
            self._progress.value = _Progress()

    def note(self, flag: str, answer: str | bool) -> None:
        self.given[flag] = self._progress.value.answers[flag] = answer
        self._progress.save()

    def note_written(self) -> None:
        answers = self._progress.value.answers
        self._progress.value = _Progress({flag: it for flag, it in answers.items() if flag not in _SECRETS}, True)
        self._progress.save()

    def give_up(self) -> None:
        """After a bad answer or Ctrl-C, nothing stays. A lost terminal looks like either, and is neither."""
        if not self._progress.value.is_written and sys.stdin.isatty() == self._had_terminal:
            self.finish()

    def finish(self) -> None:
        self._file.unlink(missing_ok=True)
        with suppress(OSError):
            for folder in self._new_folders:
                folder.rmdir()

    def confirm(self, flag: str, reason: str, question: str, *, suggested: bool) -> bool:
        if (answer := self.given.get(flag)) is None:
            if not self.take_suggested:
                self._introduce(flag, reason)
            answer = suggested if self.take_suggested else click.confirm(question, suggested)
        self.note(flag, bool(answer))
        return bool(answer)

    def ask(self, flag: str, reason: str, question: str, take: Callable[[str], T], suggested: str | None) -> T:
        """`take` raises `ValueError` with what it expected, or `SetupError`. A person may then try again."""
        given, is_secret = self.given.get(flag), flag in _SECRETS
        option = f"--{flag}-file" if is_secret else f"--{flag}"
        if given is not None or self.take_suggested:
            if given is None and suggested is None:
                raise SetupError(f"--yes has no answer to “{question}”; add {option}")
            return self._take(flag, take, str(suggested if given is None else given), option)
        self._introduce(option[2:], reason)
        for _ in range(_MOST_TRIES):
            try:
                typed = click.prompt(question, suggested, hide_input=is_secret, show_default=not is_secret)
                return self._take(flag, take, typed, "The answer")
            except SetupError as error:
                click.echo(error)
        raise SetupError("nothing was changed; run `hermes-bridge setup` again when you have the answer")

    def _introduce(self, flag: str, reason: str) -> None:
        if not self._had_terminal:
            raise SetupError(f"there is no terminal to ask on; add --{flag}, or --yes for the suggested answers")
        click.echo(f"\n{reason}")

    def _take(self, flag: str, take: Callable[[str], T], typed: str, origin: str) -> T:
        try:
            taken = take(typed.strip())
        except ValueError as error:
            raise SetupError(f"{origin} must be {error}") from None
        self.note(flag, typed)
        return taken
