"""The page in the browser. It only shows."""
