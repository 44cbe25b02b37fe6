"""Service files that run our programs as they were just called, and the managers that take them."""
