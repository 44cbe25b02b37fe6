"""What our plugin reports from inside Hermes."""
