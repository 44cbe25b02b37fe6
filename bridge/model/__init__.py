"""What one look knows, and which issue causes which."""
