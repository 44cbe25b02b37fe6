"""A remedy or an action as it is offered: its title, its commands, and its lines in a message."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from bridge.screen.topics import all_topics
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.screen import humanize
from exporter.screen.document import Document, Line, Span, Style, bold, line, name, text_of
from exporter.screen.snapshot import LOCAL
from exporter.screen.topic import View
from exporter.sdk.remedy import Aim, NotHere

MARKS = {True: "☑️", False: "❌", None: "❔"}
"""By `Effect.worked`."""


class Offer(msgspec.Struct, frozen=True, omit_defaults=True):
    """A remedy or an action, and what it is aimed at. A remedy with no installation is not aimed yet."""

    name: str
    label: str
    instance: str = ""
    aim: Aim = Aim("")
    is_owners: bool = False


def offer_title(offer: Offer) -> str:
    """Such as `Run now: stock-sync in work on shop`."""
    profile, subject, shown = offer.aim
    title = f"{offer.label}: {name(shown or subject).text}" if subject else offer.label
    title += f" in {name(profile).text}" if profile not in ("", DEFAULT_PROFILE) else ""
    return title + (f" on {name(offer.instance).text}" if offer.instance not in ("", LOCAL) else "")


def fix_command(offer: Offer) -> str:
    profile, subject, _ = offer.aim
    which = subject or (profile if profile != DEFAULT_PROFILE else "")
    return shlex.join(filter(None, ("hermes-bridge", "fix", offer.name, name(which).text)))


def with_advice(message: Document, advice: Sequence[Line], label: str | None = None) -> Document:
    """`label` is of a button for all of it. That comes before the first hint, which may need a shell."""
    lines, said = list(message.lines), "\n".join(map(text_of, message.lines))
    if label and (at := next((at for at, each in enumerate(lines) if text_of(each).startswith("→ ")), None)):
        lines.insert(at, line("→ Tap ", bold(label), " below, or:"))
    return replace(message, lines=(*lines, *(each for each in advice if each[-1].text not in said)))


def advice_line(offer: Offer, where: str, command: str) -> Line:
    return line(f"{offer.label}: ", Span(where, Style.NAME), ", run ", Span(command, Style.CODE))


def names_of(offer: Offer) -> tuple[str, ...]:
    profile, subject, shown = offer.aim
    return (subject, shown, subject.rpartition("/")[2]) if subject else (profile, offer.instance)


def under_way(views: Sequence[View]) -> Iterator[Line]:
    told = [dict(sorted(each for topic in all_topics().values() for each in topic.under_way(view))) for view in views]
    counts = sum(map(Counter, told), Counter[str]())
    for noun, count in counts.items():
        yield line(f"⚠️ {humanize.plural(count, noun)} {'is' if count == 1 else 'are'} running now.")
    if not counts and not (told and all(told)):
        yield line("❔ It is not known whether a turn or a job is running.")


def command_by_hand(offer: Offer, error: NotHere, template: str, container: str | None) -> tuple[str, str]:
    """Where to run which command, if there is one."""
    (profile, subject, _), words = offer.aim, list(error.command)
    if not words and template:
        board, _, task = subject.partition("/")
        words = [*(("docker", "exec", container) if container else ()), "hermes"]
        words += ("-p", profile) if profile != DEFAULT_PROFILE else ()
        words += (word.format(id=subject, board=board, task=task) for word in template.split())
    where = "where Hermes runs" if offer.instance == LOCAL else f"on {name(offer.instance).text}"
    return "on Docker's host" if words[:1] == ["docker"] else where, shlex.join(name(word).text for word in words)
