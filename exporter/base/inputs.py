"""What a piece of work looked at, so that it need not be done again while all of that is the same."""

import os
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
Inputs = dict[tuple[Callable[..., object], tuple[Any, ...]], object]
"""Each question, as a function and its arguments, with the answer that it got."""

_SECOND_NS = 1_000_000_000
_recording: ContextVar[Inputs | None] = ContextVar("recording", default=None)


@contextmanager
def recorded() -> Iterator[Inputs]:
    """The inputs of the block, in this thread."""
    inputs: Inputs = {}
    outer = _recording.set(inputs)
    try:
        yield inputs
    finally:
        _recording.reset(outer)


def depend_on(more: Inputs) -> None:
    if (inputs := _recording.get()) is not None:
        for question, answer in more.items():
            if inputs.setdefault(question, answer) != answer:
                inputs[question] = object()  # it changed while the work went on


def ask(question: Callable[..., T], *arguments: Hashable) -> T:
    """`question(*arguments)`, which must be cheap and change nothing, since it is asked again at every look."""
    with recorded():
        answer = question(*arguments)
    depend_on({(question, arguments): answer})
    return answer


def depend_on_file(path: os.PathLike[str] | str) -> None:
    """Call it before the file, or the list of a folder, is read."""
    if (inputs := _recording.get()) is not None and (key := (_version_at, (str(path),))) not in inputs:
        inputs[key] = _version_at(str(path))


def never_the_same() -> None:
    """For work whose answer is about to change with the clock."""
    ask(object)


def are_unchanged(inputs: Inputs, answers: Inputs) -> bool:
    """`answers` gathers those of this instant, so that each question is asked once."""
    for key in inputs.keys() - answers.keys():
        try:
            answers[key] = key[0](*key[1])
        except Exception:
            answers[key] = object()
    return inputs.items() <= answers.items()


def file_version(status: os.stat_result, *, by_mtime: bool = False) -> Hashable:
    """Equal to an earlier one only if the file cannot have changed since."""
    changed = status.st_mtime_ns if by_mtime else status.st_ctime_ns
    # File times are coarse, so a second write in the same instant would not show: trust no fresh file.
    grain = _SECOND_NS // 50 if changed % _SECOND_NS else 2 * _SECOND_NS
    if abs(time.time_ns() - changed) < grain:
        return object()
    return status.st_ino, status.st_size, status.st_mtime_ns, changed, status.st_mode


def _version_at(path: str) -> Hashable:
    try:
        # Run as root, SQLite gives these files to their owner again at every open, so our own reads move their ctime.
        return file_version(os.stat(path), by_mtime=path.endswith(("-wal", "-shm")))  # noqa: PTH116 - a Path costs more
    except (OSError, ValueError) as error:
        return type(error).__name__
