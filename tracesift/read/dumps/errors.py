"""Why a dump cannot be read. `read_dump` adds the file's name."""


class NotADumpError(Exception):
    """The message finishes the sentence "NAME ..."."""


class TooBigError(Exception):
    """The message is the limit that was passed."""


class CutOffError(Exception):
    """The file ends too early, as when its writer was killed."""
