"""Requests that are turned down. Each message is one line for the user."""


class Refusal(Exception):
    status = 400


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    """The request is valid, but the task's present state does not allow it."""

    status = 409


class TooLarge(Refusal):
    status = 413


class Unusable(Refusal):
    """The server cannot use its log, or another of its files."""

    status = 503
