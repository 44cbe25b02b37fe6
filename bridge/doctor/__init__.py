"""The checks of `hermes-bridge doctor`. None of them sends a message or changes anything."""
