"""Whether a gateway lives, and what its own files say."""

from exporter.settings import values as v
from exporter.settings.fields import setting, source_settings

NO_GATEWAY = ("gateway_restart_loop", "gateway_down", "gateway_frozen", "profile_parked")
"""The causes of a kind that follows from a gateway which does no work."""


@source_settings("gateway")
class GatewaySettings:
    frozen_after: float = setting("3m", v.duration(60), "Heartbeat age at which a live gateway counts as frozen.")
    platform_grace: float = setting("120s", v.duration(), "How long a platform may be disconnected.")
