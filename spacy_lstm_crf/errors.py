"""The errors that this package raises for faults in its input."""


class InputError(ValueError):
    """A file, an option or training data cannot be used. The message says why and what to do."""
