"""The C++ API, as apps/python/module.cpp binds it. What that refuses is a ValueError."""

from collections.abc import Sequence
from typing import Literal, TypeAlias, final, type_check_only

import numpy as np
from numpy.typing import NDArray

_Column: TypeAlias = tuple[str, str, NDArray[np.float32]]  # The label, the MTZ type and the values.
_Notice: TypeAlias = tuple[Literal["progress", "message", "warning"], bytes, float]

@type_check_only
class _Nanobind(type): ...

@final
class Solver(metaclass=_Nanobind):
    def __init__(self, words: Sequence[bytes], /) -> None: ...
    def cards(self) -> list[tuple[int, str, bool, int]]: ...
    def abandon(self) -> None:
        """It is never destroyed, which would wait for threads that a fork has left behind."""

@final
class Answer(metaclass=_Nanobind):
    @property
    def status(self) -> int: ...
    @property
    def failed(self) -> bool:
        """If so, it has no files, reflections or maps to ask for."""
    @property
    def failure(self) -> bytes: ...
    @property
    def json(self) -> str: ...
    def suffixes(self) -> list[str]: ...
    def file(self, suffix: str, /) -> bytes: ...
    def reflections(self, suffix: str, /) -> tuple[NDArray[np.int32], list[_Column], float]:
        """The indices, the columns and the wavelength."""
    def maps(self) -> dict[str, NDArray[np.float32]]: ...

@final
class Job(metaclass=_Nanobind):
    def __init__(
        self,
        solver: Solver,
        task: str,
        data: bytes,
        words: Sequence[bytes],
        files: Sequence[tuple[bytes, bytes]],
        with_progress: bool,
        /,
    ) -> None: ...
    def news(self, longest_seconds: float, /) -> tuple[list[_Notice], bool]:
        """And whether it has finished."""
    def stop(self) -> None: ...
    def answer(self) -> Answer: ...

def version() -> str: ...
def options() -> list[tuple[str, str, str, bool]]: ...
def to_mtz(
    cell: Sequence[float],
    space_group: bytes,
    hkl: NDArray[np.int32],
    columns: Sequence[_Column],
    wavelength: float,
    /,
) -> bytes: ...
def open_memory_file() -> int: ...
def count_interrupts() -> None: ...
def interrupts_counted() -> int: ...
