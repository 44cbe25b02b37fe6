"""From sources to a scrape: running them, judging what they found and writing it out."""
