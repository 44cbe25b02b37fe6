"""The running bridge: it looks, and brings every channel up to date."""
