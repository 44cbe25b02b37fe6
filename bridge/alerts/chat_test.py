"""Proving that a platform hears: the owner writes to the agent, and we watch the message arrive and get its answer."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

from bridge.feeds.amend import DEAF, ChatTest, failed_tests, last_heard, platforms_of
from bridge.model.measures import all_measures, by_label
from exporter.base.clock import MINUTE, Clock
from exporter.base.errors import SetupError
from exporter.hermes.home import DEFAULT_PROFILE
from exporter.model.issues import is_called
from exporter.screen import humanize
from exporter.screen.document import Line, line, name, tagged, text_of
from exporter.screen.snapshot import LOCAL, OpenIssue, Profile, Snapshot

_LASTS = 2 * MINUTE
_LATE_FACTS = 3 * MINUTE
"""Prometheus has them only from its next scrape."""


class ChatTestResult(NamedTuple):
    passed: bool
    text: Line


def platform_in_doubt(issue: OpenIssue) -> str | None:
    """The one whose test would settle the issue."""
    return issue.subject or issue.source if issue.asks or issue.kind == DEAF else None


def choose_test(snapshot: Snapshot, words: str = "", issue: OpenIssue | None = None) -> ChatTest:
    """Of the platforms that `words` name, one that is in doubt, else the one that was written to last."""
    doubted = {
        (each.instance, each.profile, platform_in_doubt(each)) for each in ([issue] if issue else snapshot.issues)
    }
    known = {
        (installation.name, profile.name, platform): (installation, profile)
        for installation in snapshot.installations
        for profile in installation.profiles
        for platform in platforms_of(profile)
    }
    named = [
        key for key in known if all(is_called(word, *key) for word in words.split()) and (not issue or key in doubted)
    ]
    if not named:
        choices = ", ".join(sorted({f"`{name(platform).text}`" for *_, platform in known}))
        why = "no chat platform is known: the gateway has none, cannot be read, or is one of a fleet in Prometheus"
        raise SetupError(f"there is no such platform; name one of {choices}" if words and known else why)
    key = max(named, key=lambda each: (each in doubted, last_heard(known[each][1], each[2])))
    installation, profile = known[key]
    test = ChatTest(*key, installation.scraped_at or snapshot.taken_at, last_heard(profile, key[2]))
    if not platforms_of(profile)[test.platform]:
        raise SetupError(f"{text_of(_label(test))} is not connected, so there is nothing to test; mend that first")
    if not _can_tell(profile):
        raise SetupError("Hermes' log cannot be read, so a message would not be seen; run `hermes-bridge doctor`")
    return test


def instructions(test: ChatTest) -> Line:
    return line("Write to the agent on ", _label(test), " now: ordinary words, not a command. I watch for 2 minutes.")


async def run_test(
    test: ChatTest, look: Callable[[], Awaitable[Snapshot]], folder: Path, clock: Clock, pause: float = 1
) -> ChatTestResult:
    """If nothing is heard, it raises `platform_deaf`."""

    def after(time: float) -> str:
        return f"after {humanize.duration(max(time - test.began_at, 1))}"

    label, heard, began = _label(test), 0.0, clock.monotonic()
    while clock.monotonic() - began < _LASTS + _LATE_FACTS:
        snapshot = await look()
        if (profile := test.profile_in(snapshot)) and _can_tell(profile):
            if not heard and last_heard(profile, test.platform) > test.heard_before:
                heard = last_heard(profile, test.platform)
            if (
                heard
                and (answered := by_label("answered", profile.facts, "platform").get(test.platform, 0)) > test.began_at
            ):
                return ChatTestResult(
                    True, line("✅ ", label, f": heard {after(min(heard, answered))} and answered {after(answered)}.")
                )
            seen_at = next(each.scraped_at for each in snapshot.installations if each.name == test.instance) or 0
            if min(seen_at - test.began_at, clock.monotonic() - began) >= _LASTS:
                if heard:
                    return ChatTestResult(
                        False, line("🟡 ", label, f": heard {after(heard)}, but not answered in 2 minutes.")
                    )
                _record_failure(test, folder)
                return ChatTestResult(
                    False, line("🔴 ", label, ": nothing was heard in 2 minutes. Any message ends the alert.")
                )
        await asyncio.sleep(pause)
    return ChatTestResult(False, line("⚪ ", label, ": no verdict, since Hermes could not be read meanwhile."))


def _can_tell(profile: Profile) -> bool:
    return profile.answers(all_measures()["heard"].metric.source)


def _record_failure(test: ChatTest, folder: Path) -> None:
    stored = failed_tests(folder, writable=True)
    others = (each for each in stored.value.tests if each.place != test.place)
    stored.value.tests = [*others, test]
    if not stored.save():
        raise SetupError(f"nothing was heard, and that could not be saved in {folder}; check the disk and the user")


def _label(test: ChatTest) -> Line:
    instance = None if test.instance == LOCAL else name(test.instance)
    return line(
        tagged(instance, None if test.profile == DEFAULT_PROFILE else name(test.profile)),
        name(humanize.platform(test.platform)),
    )
