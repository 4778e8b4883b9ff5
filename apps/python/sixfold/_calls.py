"""The four jobs."""

import inspect
import threading
from collections.abc import Sequence
from typing import TypeAlias, Unpack

from . import _core
from ._cards import shared_solver
from ._errors import InputError, ResourceError
from ._model import Model
from ._options import Coordinates, Data, Options, Path, describe_options
from ._result import Result
from ._waiting import Progress, wait_for
from ._words import Words, path_of

Models: TypeAlias = Coordinates | Model | Sequence[Coordinates | Model]

# By the program's exit codes.
_ERRORS = {2: InputError, 5: ResourceError}

_SHARED_HELP = f"""

Parameters
----------
data : path, Reflections or gemmi.Mtz
models : path, gemmi.Structure or Model; or a list, with one for each component
prefix : path
    Of the output files. With none, nothing is written.
progress : callable
    Called on the caller's thread with the step under way, and the share of it that is done, from 0 to 1.
    If it raises, the job is stopped. The job's other messages go to the logger "sixfold".
stop : threading.Event
    Once it is set, the call raises Cancelled.
**options
    Those below. A FILE may be a gemmi object or Reflections, and a sequence may be its text.

Other Parameters
----------------
{describe_options()}

Returns
-------
Result
    Whatever the verdict. A failure raises InputError or ResourceError instead.
"""


def solve(
    data: Data,
    models: Models,
    prefix: Path | None = None,
    *,
    progress: Progress | None = None,
    stop: threading.Event | None = None,
    **options: Unpack[Options],
) -> Result:
    """Place the models by molecular replacement, like `sixfold mr`."""
    return _call("solve", data, models, prefix, progress, stop, options)


def run(
    data: Data,
    models: Models,
    prefix: Path | None = None,
    *,
    progress: Progress | None = None,
    stop: threading.Event | None = None,
    **options: Unpack[Options],
) -> Result:
    """Validate the model if its cell fits, search if need be, and then refine, like `sixfold run`."""
    return _call("run", data, models, prefix, progress, stop, options)


def validate(
    data: Data,
    models: Models,
    prefix: Path | None = None,
    *,
    progress: Progress | None = None,
    stop: threading.Event | None = None,
    **options: Unpack[Options],
) -> Result:
    """Fit and judge a model that is already placed, like `sixfold validate`."""
    return _call("validate", data, models, prefix, progress, stop, options)


def refine(
    data: Data,
    models: Models,
    prefix: Path | None = None,
    *,
    progress: Progress | None = None,
    stop: threading.Event | None = None,
    **options: Unpack[Options],
) -> Result:
    """Refine a model where it stands, like `sixfold refine`."""
    return _call("refine", data, models, prefix, progress, stop, options)


for _function in (solve, run, validate, refine):
    _function.__doc__ = f"{inspect.getdoc(_function)}{_SHARED_HELP}"


def _call(
    task: str,
    data: Data,
    models: Models,
    prefix: Path | None,
    progress: Progress | None,
    stop: threading.Event | None,
    options: Options,
) -> Result:
    if progress is not None and not callable(progress):
        raise InputError("progress cannot be called; give a function of the step and the share that is done")
    if stop is not None and not hasattr(stop, "is_set"):
        raise InputError(f"stop is of the type {type(stop).__name__}; give a threading.Event")
    words = Words()
    data_path = words.input("data", data)
    words.add_models(models)
    words.add_options(options)
    if prefix is not None:
        words.job += [b"--output", path_of("prefix", prefix)]

    def start() -> _core.Job:
        files = list(words.files.items())
        return _core.Job(
            shared_solver(words.hardware), task, data_path, words.job, files, progress is not None
        )

    answer = wait_for(start, progress, stop)
    if answer.failed:
        raise _ERRORS.get(answer.status, RuntimeError)(answer.failure.decode(errors="replace"))
    return Result(answer)
