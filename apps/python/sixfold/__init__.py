"""Molecular replacement, validation and refinement, on GPUs or the CPU.

    result = sixfold.solve("data.mtz", ["search.pdb"], depth="quick")
    result.verdict, result.llg, result.r_free, result.structure

`solve`, `run`, `validate` and `refine` take paths, `Reflections`, and gemmi's `Mtz` and `Structure`.
They write files only if they are given a prefix, and may be called from many threads at once.
"""

try:
    from . import _core
except ImportError as _error:
    if "not found (required by" in str(_error):
        _error.add_note(
            "This Python had already loaded an older library of that name. Import sixfold before other "
            "packages, or set LD_LIBRARY_PATH to the lib folder of the environment that built it."
        )
    raise

from ._calls import refine, run, solve, validate
from ._cards import Card, cards, configure
from ._errors import Cancelled, InputError, ResourceError
from ._model import Model
from ._options import HardwareOptions, Options
from ._reflections import Reflections
from ._result import Record, Result

__version__: str = _core.version()

__all__ = [
    "Cancelled",
    "Card",
    "HardwareOptions",
    "InputError",
    "Model",
    "Options",
    "Record",
    "Reflections",
    "ResourceError",
    "Result",
    "cards",
    "configure",
    "refine",
    "run",
    "solve",
    "validate",
]

# Tracebacks, help and pickles then use the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
