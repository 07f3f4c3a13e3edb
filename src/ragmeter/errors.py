"""Errors, named by the reaction they call for."""


class RagmeterError(Exception):
    """A failure whose message is written for the user and says what to do."""


class BadInput(RagmeterError, ValueError):
    """The same input or settings will fail again: report it. Commands exit with 2."""


class Unavailable(RagmeterError):
    """Something that ragmeter depends on is down: the same call may work later."""
