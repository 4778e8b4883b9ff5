"""What a call may raise."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad data, models or options. The message is one line, and names options as the command line does."""


class ResourceError(RuntimeError):
    """Out of memory, disk, cards or time, with no result. A retry may help."""


class Cancelled(Exception):
    """The call was stopped by its `stop` event or, off the main thread, by Ctrl-C."""


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Whatever NumPy, gemmi or the library refuses within is bad input, under this name."""
    try:
        yield
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise InputError(f"{name}: {error}" if name else str(error)) from None
