"""Errors that are the user's to fix. Each message is one line that names the cause."""


class TracesiftError(Exception):
    """Base of every error that tracesift raises on purpose."""


class InputError(TracesiftError):
    """The input is missing, unreadable or not a log."""


class LimitError(InputError):
    """The input is past a stated limit."""


class CaptureError(TracesiftError):
    """A running job cannot be sampled."""


class SignatureError(TracesiftError):
    """A signature file or folder is invalid."""
