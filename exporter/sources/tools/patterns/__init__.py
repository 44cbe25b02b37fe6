"""What Hermes logs about the things that it goes on without."""
