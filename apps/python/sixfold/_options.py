"""Keywords. Calls take whatever the library's table of options has; the types here are for checkers."""

import os
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, TypedDict, Union

from numpy.typing import ArrayLike

from . import _core

if TYPE_CHECKING:
    import gemmi

    from ._reflections import Reflections

Path: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = Union[Path, "Reflections", "gemmi.Mtz"]
Coordinates: TypeAlias = Union[Path, "gemmi.Structure"]
Cell: TypeAlias = Union[ArrayLike, "gemmi.UnitCell"]
SpaceGroup: TypeAlias = Union[str, int, "gemmi.SpaceGroup"]


class HardwareOptions(TypedDict, total=False):
    """The keywords that choose cards. None is the default."""

    device: Literal["auto", "cpu", "gpu"] | None
    cards: int | Sequence[int] | None
    threads: int | None
    virtual_cards: int | str | Sequence[str] | None


class Options(HardwareOptions, total=False):
    """The keywords of a call: the command line's options, with underscores. None is the default."""

    cell: Cell | None
    space_group: SpaceGroup | None
    reindex: str | None
    labels: str | Sequence[str] | None
    dataset: str | None
    free_value: int | None
    free_from: Data | None
    sequence: Path | Sequence[Path] | None
    fixed: Coordinates | None
    reference: Coordinates | None
    try_space_groups: Literal["all", "hand", "none", "subgroups"] | None
    depth: Literal["auto", "quick", "full"] | None
    resolution: float | None
    time_limit: float | None
    transform: str | None
    refine: Literal["auto", "none", "standard", "thorough"] | None
    restraints: Path | Sequence[Path] | None
    no_maps: bool | None
    overwrite: bool | None


class Option(NamedTuple):
    name: str
    value: str  # Like FILE; empty for a switch.
    help: str
    hardware: bool


TABLE = {row[0].removeprefix("--").replace("-", "_"): Option(*row) for row in _core.options()}


def describe_options() -> str:
    return "\n".join(
        f"{keyword} : {option.value or 'bool'}\n" + textwrap.indent(textwrap.fill(option.help, 90), "    ")
        for keyword, option in TABLE.items()
    )
