"""Which profiles this exporter watches, for what must be reported once and not for each of them."""

from exporter.base.errors import Unknown
from exporter.hermes.home import DEFAULT_PROFILE, Profile
from exporter.sdk.source import Context


def watched_profiles(context: Context) -> list[Profile]:
    """The root first, if it is watched."""
    return context.of(context.home.root).shared(_list_watched)


def is_main_profile(context: Context) -> bool:
    """Whether this profile carries what the settings name only once, such as a backup's status file."""
    names = context.settings.profiles
    return context.profile.name == (names[0] if names and DEFAULT_PROFILE not in names else DEFAULT_PROFILE)


def _list_watched(context: Context) -> list[Profile]:
    if context.settings.profiles is None:
        try:
            return context.home.profiles()
        except Unknown:  # the runner reports that; the root can still be read
            return [context.home.root]
    return sorted(map(context.home.profile, context.settings.profiles), key=lambda profile: not profile.is_root)
