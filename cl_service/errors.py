"""Errors that a user can act on."""


class UserError(Exception):
    """A mistake or a condition outside the program. The message names the cause and the remedy."""


class NotFoundError(UserError):
    """No collection, concept, image or session goes by that name."""


class DatabaseUnavailableError(UserError):
    """The server cannot be reached, or the connection broke. Trying again later may work."""
