"""The cards and threads that a process's calls share."""

import atexit
import os
import threading
from collections.abc import Mapping
from typing import NamedTuple, Unpack

from . import _core
from ._errors import InputError, ResourceError, blaming
from ._options import HardwareOptions
from ._words import Words

# Each set keeps threads, and memory on its cards.
_MOST_SETS = 4


class Card(NamedTuple):
    """A GPU, the CPU, or a virtual share of either. `number` is its index in PREFIX_run.json."""

    number: int
    name: str
    is_gpu: bool
    budget_bytes: int


class _Sets:
    """A set of cards for each choice of hardware, started by the first call that makes that choice."""

    def __init__(self) -> None:
        self.defaults: dict[bytes, bytes] = {}
        self._solvers: dict[tuple[bytes, ...], _core.Solver] = {}
        self._lock = threading.Lock()

    def solver(self, chosen: Mapping[bytes, bytes]) -> _core.Solver:
        words = tuple(word for pair in sorted(chosen.items()) for word in pair)
        with self._lock, blaming(""):
            solver = self._solvers.pop(words) if words in self._solvers else _core.Solver(words)
            self._solvers[words] = solver  # Last, as the latest used.
            if len(self._solvers) > _MOST_SETS:
                del self._solvers[next(iter(self._solvers))]
        return solver

    def keep_only(self, kept: _core.Solver | None = None) -> None:
        """A running job holds on to its own."""
        with self._lock:
            self._solvers = {words: solver for words, solver in self._solvers.items() if solver is kept}

    def forget_after_fork(self) -> None:
        for solver in self._solvers.values():
            solver.abandon()
        self._solvers, self._lock = {}, threading.Lock()


_sets = _Sets()
os.register_at_fork(after_in_child=_sets.forget_after_fork)
# While CUDA is still there to take its memory back.
atexit.register(_sets.keep_only)


def shared_solver(hardware: Mapping[bytes, bytes]) -> _core.Solver:
    return _sets.solver({**_sets.defaults, **hardware})


def configure(**hardware: Unpack[HardwareOptions]) -> None:
    """Choose the cards of later calls, and release any others. With no keywords, go back to the defaults.

    Takes `device`, `cards`, `threads` and `virtual_cards`, and raises as `cards` does. A call may take them
    too, but calls that choose differently use separate sets of cards, which know nothing of each other.
    """
    words = Words()
    words.add_options(hardware)
    if words.job:
        raise InputError(f"{words.job[0].decode()} belongs to a call; configure takes only hardware options")
    solver = _sets.solver(words.hardware)
    _cards_of(solver)
    _sets.defaults = words.hardware
    _sets.keep_only(solver)


def cards() -> list[Card]:
    """The cards that calls share, started if need be.

    Raises InputError for a card that does not exist, and ResourceError if a demanded GPU is absent.
    """
    return _cards_of(shared_solver({}))


def _cards_of(solver: _core.Solver) -> list[Card]:
    try:
        return [Card(*row) for row in solver.cards()]
    except ValueError as error:
        raise InputError(error) from None
    except RuntimeError as error:
        raise ResourceError(error) from None
