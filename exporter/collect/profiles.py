"""Which profiles a scrape covers. One whose folder is away is unreadable, and not deleted."""

from collections.abc import Sequence

from exporter.base.errors import Unknown
from exporter.collect.active_issues import ActiveIssues
from exporter.hermes.home import DEFAULT_PROFILE, Home

_UNLISTED = "_others"  # stands for whatever an unreadable profiles/ holds; no real profile can have this name

Profiles = dict[str, str | None]
"""Each watched profile, with why it cannot be read."""


def known_profiles(chosen: Sequence[str] | None, active: ActiveIssues) -> Sequence[str]:
    """Without a look at the home."""
    return chosen or list(dict.fromkeys((DEFAULT_PROFILE, *active.profiles())))


def list_profiles(home: Home, chosen: Sequence[str] | None, active: ActiveIssues) -> Profiles:
    names, lost = known_profiles(chosen, active), {}
    if chosen is None and home.root.problem() is None:
        try:
            names = [profile.name for profile in home.profiles()]
            lost = {name: "folder is gone" for name in active.troubled_profiles() if home.lacks(name)}
        except Unknown:
            lost = {_UNLISTED: "cannot be listed"}
    return {name: home.profile(name).problem() for name in names} | lost
