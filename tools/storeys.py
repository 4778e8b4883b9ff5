#!/usr/bin/env python3
"""Refuse an include that runs from a storey to one above it. docs/architecture.md describes the storeys."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From the ground up.
STOREYS = "planner core crystal model io compute maps refine mr job report service api simulate".split()
# Storeys that may use only some of those below them.
ONLY = {"compute": {"planner", "core"}}
CUDA_HEADER = re.compile(r"^\s*#\s*include\s*<(cuda|cufft|cublas|cooperative_groups)", re.MULTILINE)
OWN_HEADER = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)


def storey_of(path: Path) -> str:
    """For a path relative to the root. Programs and tests stand above every storey."""
    match path.parts:
        case ("include", "sixfold", "sixfold.hpp"):
            return "api"
        case ("gpu", "runtime", *_):
            return "compute"
        case ("planner", *_):
            return "planner"
        case ("include", "sixfold", storey, *_) | ("src" | "gpu", storey, *_):
            return storey
    return "programs"


def included_by(root: Path, source: Path, text: str) -> Iterator[Path]:
    for name in OWN_HEADER.findall(text):
        for folder in (source.parent, *(root / top for top in ("include", "src", "gpu", "apps", "."))):
            if (folder / name).is_file():
                yield (folder / name).resolve().relative_to(root)
                break


def faults_in(root: Path) -> Iterator[str]:
    for top in ("planner", "include", "src", "gpu"):
        for source in sorted((root / top).rglob("*")):
            if source.suffix not in (".cpp", ".hpp", ".cu", ".cuh"):
                continue
            name = source.relative_to(root)
            own = storey_of(name)
            if own not in STOREYS:
                yield f"{name}: {own} is not a storey"
                continue
            text = source.read_text()
            allowed = {own, *ONLY.get(own, STOREYS[: STOREYS.index(own)])}
            for header in included_by(root, source, text):
                if storey_of(header) not in allowed:
                    yield f"{name}: {own} may not include {header}"
            if top != "gpu" and CUDA_HEADER.search(text):
                yield f"{name}: CUDA's headers belong in gpu/"


def main() -> int:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent
    faults = list(faults_in(root.resolve()))
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
