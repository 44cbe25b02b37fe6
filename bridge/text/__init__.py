"""Documents, and fitting and rendering them."""
