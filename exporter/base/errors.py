"""The ways in which reading or setting up can fail."""


class SetupError(Exception):
    """Bad usage or settings. The text is one line with the cause and the fix; the program exits with 2."""


class NotReady(SetupError):
    """It may pass by itself, as a port in use does, so a service manager should try again."""


class Unknown(Exception):
    """The thing exists but gave no answer. The text is a few fixed words, never outside text."""


class Unsupported(Exception):
    """The thing is not on this installation. The text is a few fixed words."""


class SchemaMissing(Unsupported):
    """A table or column is absent: unsupported on an old Hermes, but unknown if it was ever there."""
