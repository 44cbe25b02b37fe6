"""The guided set-up, and its undoing."""
