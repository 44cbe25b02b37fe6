"""Reading a Hermes home without disturbing it. Nothing here judges: that is for the sources."""
