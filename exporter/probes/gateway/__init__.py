"""Whether a gateway lives, and what its own files say."""
