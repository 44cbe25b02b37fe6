"""What knows nothing of Hermes: the clock, redaction, stored files and HTTP."""
