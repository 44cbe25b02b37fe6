"""All that the author of a source needs."""
