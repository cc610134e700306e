"""The errors that the library raises. Each is a `RefusalError`, whose message is written for the caller."""

from editrank.errors import RefusalError


class InputError(RefusalError, ValueError):
    """An argument cannot be used. The message names it."""


class JudgeError(RefusalError):
    """The judge gave an edit no score."""
