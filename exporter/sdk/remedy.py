"""What a source can mend once the owner has confirmed it. Its `remedies.py` lists them as `REMEDIES`."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from exporter.base.errors import SetupError, Unknown, Unsupported
from exporter.base.state_folder import StateFolder
from exporter.screen.document import Line
from exporter.screen.snapshot import OpenIssue
from exporter.screen.topic import View
from exporter.sdk.context import Context

T = TypeVar("T")
Condition = Callable[[], Awaitable[object]]
"""Waits for something."""

KEPT_PREFIX = "remedy-"
"""Begins the name of each format that a remedy stores. Those files are deleted when remedies are turned off."""
_LOOK_EVERY = 0.5


class NoUse(SetupError):
    """There is nothing for it to do, or it would not help."""


class NotHere(SetupError):
    """It would help, but cannot be done from here. `command` takes the place of the remedy's `by_hand`."""

    def __init__(self, why: str, command: Sequence[str] = ()) -> None:
        super().__init__(why)
        self.command = command


class Effect(NamedTuple):
    words: str
    """What is proved, in words of our own that follow the remedy's label."""
    worked: bool | None
    """`None` if that is not known."""
    then: str = ""
    """The remedy to offer next."""
    is_untested: bool = False
    """Only a turn can show that the agent answers again."""


class Program(NamedTuple):
    command: Sequence[str]
    environment: Mapping[str, str]
    folder: Path | None = None


class Launch(Protocol):
    async def __call__(
        self, program: Program, timeout: float, *, until: Condition | None = None, stays: bool = False
    ) -> Effect:
        """Runs it to its end, its timeout or `until`. It is then killed with its process group, unless it `stays`.

        It has worked if it exited with 0, and `None` if `until` came first.
        """


class Plan(NamedTuple):
    carry_out: Callable[[Launch], Coroutine[None, None, Effect]]
    terms: object
    """What the owner agrees to. If it has changed by the confirmation, they are asked again."""
    notes: Sequence[Line] = ()
    """For the question."""
    first: str = ""
    """A remedy that should come before this one."""
    interrupts: bool = False
    """It may cut a turn or a job short."""


class Aim(NamedTuple):
    profile: str
    subject: str = ""
    name: str = ""


@dataclass(frozen=True)
class Site:
    """One profile of the Hermes on this machine."""

    look: Callable[[], Context]
    """The home as it is at that moment."""
    view: View
    state: StateFolder
    container: str | None
    service_restart: Callable[[Path], list[str] | None]
    """The command that restarts a profile's gateway, if a service manager runs it."""
    subject: str = ""
    issue: OpenIssue | None = None
    """What it is to cure, unless the owner asked for it by name."""

    async def until(self, probe: Callable[[Context], T | None], seconds: float) -> T | None:
        """Hermes' commands exit with 0 when they fail, so only reading the home again proves anything."""
        ends_at = time.monotonic() + seconds
        while True:
            with suppress(Unknown, Unsupported):
                if (found := await asyncio.to_thread(probe, self.look())) is not None:
                    return found
            if time.monotonic() >= ends_at:
                return None
            await asyncio.sleep(_LOOK_EVERY)


@dataclass(frozen=True)
class Remedy:
    """A kind names it in `remedies`."""

    name: str
    label: str
    plan: Callable[[Site], Plan]
    """It changes nothing. Raises `NoUse` or `NotHere`."""
    by_hand: str = ""
    """What follows `hermes` where it cannot be done from here. It may hold `{id}`, or `{board}` and `{task}`."""
    fits: Callable[[OpenIssue], bool] = lambda _: True
    """Whether it can cure that issue's cause."""
    aims: Callable[[View], Iterable[Aim]] = lambda view: [Aim(view.profile.name)]
    """What it can be applied to, most likely first."""
    noun: str = ""
    """What its subjects are, such as `job`."""
    prepare: Callable[[Site], None] = lambda _: None
    """After each look, to keep what it will need once things are broken."""
