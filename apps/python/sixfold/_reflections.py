"""Diffraction data as arrays."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._errors import InputError, blaming
from ._options import Cell, SpaceGroup

# The labels and MTZ types of the values and of their sigmas, by quantity and by the columns in an array.
_COLUMNS = {
    ("intensity", 1): ([("I", "J")], [("SIGI", "Q")]),
    ("amplitude", 1): ([("F", "F")], [("SIGF", "Q")]),
    ("intensity", 2): ([("I(+)", "K"), ("I(-)", "K")], [("SIGI(+)", "M"), ("SIGI(-)", "M")]),
    ("amplitude", 2): ([("F(+)", "G"), ("F(-)", "G")], [("SIGF(+)", "L"), ("SIGF(-)", "L")]),
}


@dataclass(eq=False, repr=False)
class Reflections:
    """Diffraction data as arrays. They are read as the same columns of an MTZ would be, and are not changed.

    Parameters
    ----------
    hkl : (n, 3) whole numbers
        In any order and any asymmetric unit. Repeated reflections are merged.
    intensity, amplitude : (n,) numbers, or (n, 2) for the Bijvoet mates (+) and (-)
        Give one of the two. NaN, or a mask, means unmeasured.
    sigma : numbers, in the same shape
        Without them, errors of about 2% are assumed, with a warning.
    cell : gemmi.UnitCell, or six numbers in angstroms and degrees
    space_group : gemmi.SpaceGroup, or its name or number
    free : (n,) booleans, True for the test set; or the flags of an MTZ column
        Without it, sixfold draws a test set.
    wavelength : in angstroms
    """

    hkl: ArrayLike
    _: KW_ONLY
    intensity: ArrayLike | None = None
    amplitude: ArrayLike | None = None
    sigma: ArrayLike | None = None
    cell: Cell | None = None
    space_group: SpaceGroup | None = None
    free: ArrayLike | None = None
    wavelength: float | None = None

    def __post_init__(self) -> None:
        mtz_content(self)  # Mistakes show where they are made.

    def __repr__(self) -> str:
        quantity = "amplitudes" if self.intensity is None else "intensities"
        return f"<sixfold.Reflections: {np.shape(self.hkl)[0]} {quantity} in {symbol_of(self.space_group)}>"


def symbol_of(space_group: object) -> str:
    return str(space_group.xhm() if hasattr(space_group, "xhm") else space_group)


def mtz_content(data: Reflections) -> bytes:
    for name in ("cell", "space_group"):
        if getattr(data, name) is None:
            raise InputError(f"Reflections needs {name}=")
    hkl = _indices(data.hkl)
    columns = _measurements(data, len(hkl))
    if data.free is not None:
        columns.append(("FreeR_flag", "I", _flags(data.free, len(hkl))))
    with blaming("cell"):
        cell = np.asarray(getattr(data.cell, "parameters", data.cell), dtype=float)
    if cell.shape != (6,):
        raise InputError(f"cell has the shape {cell.shape}; give six numbers, or a gemmi.UnitCell")
    with blaming("wavelength"):
        wavelength = float(data.wavelength or 0)
    with blaming(""):
        return _core.to_mtz(cell.tolist(), symbol_of(data.space_group).encode(), hkl, columns, wavelength)


def _numbers(name: str, values: ArrayLike | None) -> NDArray[np.float32]:
    with blaming(name):
        array = np.ma.asarray(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} holds {array.dtype.name}; give real numbers")
    with np.errstate(over="ignore"):
        numbers = np.asarray(np.ma.filled(array.astype(np.float32), np.nan))
    if np.any(np.isinf(numbers) & np.isfinite(array.data)):
        raise InputError(f"{name} is beyond the range of single precision; scale it down")
    return numbers


def _indices(hkl: ArrayLike) -> NDArray[np.int32]:
    indices = _numbers("hkl", hkl)
    if indices.ndim != 2 or indices.shape[1] != 3 or len(indices) == 0:
        raise InputError(f"hkl has the shape {indices.shape}; give a row of h, k and l for each reflection")
    wrong = (indices != np.rint(indices)) | (np.abs(indices) > 1e6)
    if wrong.any():
        row = np.argwhere(wrong)[0, 0]
        raise InputError(f"hkl[{row}] is {indices[row].tolist()}, which are not Miller indices")
    return np.ascontiguousarray(indices, dtype=np.int32)


def _measurements(data: Reflections, count: int) -> list[tuple[str, str, NDArray[np.float32]]]:
    if (data.intensity is None) == (data.amplitude is None):
        raise InputError("Reflections needs one of intensity= and amplitude=")
    quantity = "amplitude" if data.intensity is None else "intensity"
    values = _numbers(quantity, getattr(data, quantity))
    sigmas = np.zeros_like(values) if data.sigma is None else _numbers("sigma", data.sigma)
    if values.shape not in ((count,), (count, 1), (count, 2)):
        raise InputError(f"{quantity} has the shape {values.shape}, but hkl has {count} rows")
    if sigmas.shape != values.shape:
        raise InputError(f"sigma has the shape {sigmas.shape}, but {quantity} has {values.shape}")
    of_values, of_sigmas = _COLUMNS[quantity, values.size // count]
    return [
        (*names[mate], np.ascontiguousarray(array.reshape(count, -1)[:, mate]))
        for mate in range(len(of_values))
        for names, array in ((of_values, values), (of_sigmas, sigmas))
    ]


def _flags(free: ArrayLike, count: int) -> NDArray[np.float32]:
    flags = _numbers("free", free)
    if flags.shape != (count,):
        raise InputError(f"free has the shape {flags.shape}, but hkl has {count} rows")
    if np.asarray(free).dtype.kind != "b":
        return np.ascontiguousarray(flags)
    if 2 * np.nansum(flags) > count:
        raise InputError("free is True for most reflections; True marks the test set")
    return np.subtract(1, flags, dtype=np.float32)
