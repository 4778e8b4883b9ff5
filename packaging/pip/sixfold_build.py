"""pip's way in: scikit-build-core, run inside an environment that was made from environment.yml.

pip cannot fetch the compilers and the C++ libraries. The environment that has those has the build tools too,
so nothing is downloaded, and it need not be active. The one that ./dev made in the checkout will do.
"""

import importlib
import os
import sys
from pathlib import Path

NEEDED = ("bin/cmake", "lib/cmake/gemmi", "lib/cmake/HighFive")
BACKEND = "lib/python3.*/site-packages/scikit_build_core"
HOOKS = ("build_sdist", "build_wheel", "prepare_metadata_for_build_wheel")
REMEDY = """pip cannot fetch them. Make an environment from sixfold's environment.yml, and install there:

    micromamba create -n sixfold -f environment.yml
    micromamba run -n sixfold pip install SOURCE

To install into this Python instead, set SIXFOLD_TOOLCHAIN to that environment's folder."""


def find_toolchain() -> Path:
    named = os.environ.get("SIXFOLD_TOOLCHAIN")
    places = [named] if named else [sys.base_prefix, os.environ.get("CONDA_PREFIX"), ".toolchain"]
    folders = list(dict.fromkeys(Path(place).absolute() for place in places if place))
    for folder in folders:
        if all(any(folder.glob(part)) for part in (*NEEDED, BACKEND)):
            return folder
    sys.exit(
        f"sixfold's build tools and C++ libraries are not in {' or '.join(map(str, folders))}.\n{REMEDY}"
    )


def enter(toolchain: Path) -> None:
    packages = next(toolchain.glob(BACKEND)).parent
    sys.path.append(str(packages))
    compiler = toolchain / "bin/x86_64-conda-linux-gnu"
    os.environ.update(
        SIXFOLD_TOOLCHAIN=str(toolchain),
        PATH=f"{toolchain}/bin:{os.environ.get('PATH', os.defpath)}",
        CMAKE_EXECUTABLE=f"{toolchain}/bin/cmake",
        CMAKE_PREFIX_PATH=f"{toolchain}:{packages}/nanobind",
        CC=f"{compiler}-gcc",
        CXX=f"{compiler}-g++",
        CUDAHOSTCXX=f"{compiler}-g++",
    )


enter(find_toolchain())
_backend = importlib.import_module("scikit_build_core.build")
globals().update({hook: getattr(_backend, hook) for hook in HOOKS})
