"""What happened: incidents, events and series, kept in one SQLite file."""
