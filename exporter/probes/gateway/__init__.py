"""Whether a gateway lives, and what its own files say."""

NO_GATEWAY = ("gateway_restart_loop", "gateway_down", "gateway_frozen", "profile_parked")
"""The causes of a kind that follows from a gateway which does no work."""
