"""Failures that a user can act on. Steps print these without a traceback."""


class RecauditError(Exception):
    """Base class. The message names the place and the cause."""


class InputError(RecauditError, ValueError):
    """A config value, file or frame that cannot be used."""


class TrainingError(RecauditError):
    """A model that cannot be trained or ranked."""
