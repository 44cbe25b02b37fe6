"""Rigs shared by the tests. Each module opens with an example; the fixtures are in tests/conftest.py."""
