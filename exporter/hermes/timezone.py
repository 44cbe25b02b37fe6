"""The zone that the owner gave Hermes."""

from zoneinfo import ZoneInfo

from exporter.hermes.config import read_config, read_env
from exporter.hermes.files import Files
from exporter.hermes.home import Profile


def zone_name(files: Files, profile: Profile) -> str:
    """A gateway lets `config.yaml` beat the variable. Raises `Unknown`."""
    name = read_config(files, profile.path).get("timezone") or read_env(files, profile.path).get("HERMES_TIMEZONE")
    return str(name or "").strip()


def zone_named(name: str) -> ZoneInfo | None:
    """`None` for a name that Hermes does not know either: it then goes by the machine's clock."""
    try:
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        return None
