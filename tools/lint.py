#!/usr/bin/env python3
"""Check the whole tree with clang-format, clang-tidy, ruff, mypy, shellcheck and storeys.py.

Run it as ./dev lint. clang-tidy is slow, so each pass is remembered under a hash of everything that could
change its answer: its version and settings, the compile command, and every file that the compiler read.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sixfold" / "clang-tidy"
FOLDERS = (".ci", "apps", "examples", "gpu", "include", "packaging", "planner", "src", "tests", "tools")


def files_ending(*suffixes: str) -> list[Path]:
    return sorted(
        path for folder in FOLDERS for path in (ROOT / folder).rglob("*") if path.suffix in suffixes
    )


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, cwd=ROOT, check=False).returncode == 0


@functools.cache
def content_hash(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


@dataclass
class Unit:
    """One source file or unity batch, as clang should see it."""

    source: Path
    flags: list[str]
    inputs: list[Path]

    def key(self) -> str:
        words = " ".join([str(self.source), *self.flags]).replace(str(ROOT), "")
        digest = hashlib.sha256(words.encode() + tidy_identity())
        for path in self.inputs:
            digest.update(content_hash(path))
        return digest.hexdigest()


@functools.cache
def tidy_identity() -> bytes:
    settings = [ROOT / ".clang-tidy", *(p for f in FOLDERS for p in sorted((ROOT / f).rglob(".clang-tidy")))]
    return output_of("clang-tidy", "--version").encode() + b"".join(map(content_hash, settings))


def inputs_by_object() -> dict[Path, list[Path]]:
    """What the compiler read for each object file, from Ninja's log."""
    inputs: dict[Path, list[Path]] = {}
    current: list[Path] = []
    for line in output_of("ninja", "-C", BUILD, "-t", "deps").splitlines():
        if line.startswith(" "):
            current.append(BUILD / line.strip())
        elif line:
            current = inputs[BUILD / line.split(": #deps")[0]] = []
    return inputs


def host_flags(words: list[str]) -> list[str]:
    """A compile command's definitions, include folders and instruction sets."""
    flags = ["-std=c++20", "-Wall", "-Wextra", "-Wno-missing-field-initializers"]
    for before, word in zip(words, words[1:], strict=False):
        if word.startswith(("-D", "-I", "-m", "-isystem")) or before == "-isystem":
            flags.append(word)
    return flags


def cuda_flags() -> list[str]:
    """clang does not take nvcc's options."""
    toolkit = Path(os.environ["CONDA_PREFIX"]) / "targets" / "x86_64-linux"
    return [
        *(
            "-x",
            "cuda",
            "--cuda-host-only",
            "-nocudalib",
            "-Wno-unknown-cuda-version",
            f"--cuda-path={toolkit}",
        ),
        *("-isystem", str(toolkit / "include"), "-isystem", str(toolkit / "include" / "cccl")),
    ]


def members_of(source: Path) -> list[Path]:
    """The files of a unity batch, or else the file itself."""
    if source.parent.name != "Unity":
        return [source]
    return [ROOT / name for name in re.findall(r'^#include "(.+)"', source.read_text(), re.MULTILINE)]


def units() -> list[Unit]:
    """Every source. One that this configuration does not build gets plain flags, and is never remembered."""
    inputs = inputs_by_object()
    found = []
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if source.is_relative_to(os.environ["CONDA_PREFIX"]):
            continue  # nanobind is built from its sources.
        flags = host_flags(shlex.split(entry["command"])) + (cuda_flags() if source.suffix == ".cu" else [])
        found.append(Unit(source, flags, inputs.get(BUILD / entry["output"], [])))
    built = {member for unit in found for member in members_of(unit.source)}
    plain = [*host_flags([]), *(f"-I{ROOT}/{folder}" for folder in ("include", "src", "tests")), "-isystem"]
    plain.append(os.environ["CONDA_PREFIX"] + "/include")
    for source in sorted(set(files_ending(".cpp", ".cu")) - built):
        found.append(Unit(source, plain + (cuda_flags() if source.suffix == ".cu" else []), []))
    return found


def passes_tidy(unit: Unit) -> bool:
    passed = CACHE / unit.key()
    if unit.inputs and passed.exists():
        return True
    # clang must read the same standard library as the toolchain's compiler.
    driver = ["--target=x86_64-conda-linux-gnu", "--gcc-toolchain=" + os.environ["CONDA_PREFIX"]]
    driver.append("--sysroot=" + os.environ["CONDA_PREFIX"] + "/x86_64-conda-linux-gnu/sysroot")
    command = ["clang-tidy", "--quiet", str(unit.source), "--", *driver, *unit.flags]
    run = subprocess.run(command, cwd=BUILD, check=False, capture_output=True, text=True, errors="replace")
    if run.returncode != 0:
        print(run.stdout + run.stderr, flush=True)
    elif unit.inputs:
        passed.touch()
    return run.returncode == 0


def all_pass_tidy(jobs: int, only: list[Path]) -> bool:
    CACHE.mkdir(parents=True, exist_ok=True)
    chosen = [
        unit
        for unit in units()
        if not only or any(file.is_relative_to(path) for file in members_of(unit.source) for path in only)
    ]
    with ThreadPoolExecutor(jobs) as pool:
        return all(list(pool.map(passes_tidy, chosen)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--format", action="store_true", help="reformat the sources, and check nothing")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("paths", nargs="*", type=Path, help="run clang-tidy on these files or folders only")
    options = parser.parse_args()
    sources = files_ending(".cpp", ".hpp", ".cu", ".cuh")
    scripts = files_ending(".py", ".pyi")
    if options.format:
        return 0 if succeeds("clang-format", "-i", *sources) and succeeds("ruff", "format", *scripts) else 1
    results = {
        "clang-format": succeeds("clang-format", "--dry-run", "--Werror", *sources),
        "ruff": succeeds("ruff", "check", "--quiet", *scripts),
        "ruff format": succeeds("ruff", "format", "--check", "--quiet", *scripts),
        "mypy": succeeds("mypy", "--strict", "--ignore-missing-imports", "--no-error-summary", *scripts),
        "shellcheck": succeeds("shellcheck", "dev", ".ci/run", *files_ending(".sh")),
        "storeys": succeeds(sys.executable, ROOT / "tools" / "storeys.py"),
        "clang-tidy": all_pass_tidy(options.jobs, [path.resolve() for path in options.paths]),
    }
    for name, passed in results.items():
        print(f"{name}: {'clean' if passed else 'FAILED'}")
    return 0 if all(results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
