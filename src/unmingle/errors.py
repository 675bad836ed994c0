"""The one exception that bad input raises."""


class UnmingleError(Exception):
    """Input that unmingle cannot use. The message is one line that names the cause and, where there is one, the fix.

    >>> try:
    ...     unmingle.Audio(np.zeros(100), 50)
    ... except unmingle.UnmingleError as error:
    ...     print(error)
    the audio has a rate of 50 Hz; rates from 100 to 768000 Hz work
    """
