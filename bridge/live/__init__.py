"""The live views: they follow `/status`, and not the scrape."""
