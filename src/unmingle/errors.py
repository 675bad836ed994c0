"""The one exception that bad input raises."""


class UnmingleError(Exception):
    """Input that unmingle cannot use. The message is one line that names the cause and, where there is one, the fix."""
