#!/usr/bin/env python3
"""Solve simulated crystals that are merged in too high or too low a point group.

usage: wrong_symmetry.py PROGRAM FOLDER [--only REGEX] [--seeds N] [--jobs N] [-- OPTIONS]

Each pair of a chiral point group and a maximal subgroup is tried three ways: a perfect twin merged too high
(`twin`), the same with NCS near the twin axis (`ncs`), and a crystal merged too low (`low`), for which the
command that sixfold prints is run too. The screw axes are hidden. OPTIONS are those of `sixfold mr`.
Exits with 1 if a run is solved in a wrong group and does not name the true one, or if fewer than nine in ten
end in the true group.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jobs import split_options

# The higher group, its subgroup, and the index. Where a subgroup has several settings, each is here.
PAIRS = (
    ("P 1 21 1", "P 1", 2),
    ("C 1 2 1", "P 1", 2),
    ("P 21 21 21", "P 1 21 1", 2),
    ("C 2 2 21", "P 1 21 1", 2),
    ("C 2 2 21", "C 1 2 1", 2),
    ("P 41", "P 1 21 1", 2),
    ("I 4", "C 1 2 1", 2),
    ("P 43 21 2", "P 43", 2),
    ("P 43 21 2", "P 21 21 21", 2),
    ("P 41 21 2", "C 2 2 21", 2),
    ("P 31", "P 1", 3),
    ("R 3:H", "P 1", 3),
    ("P 32 2 1", "P 32", 2),
    ("P 31 1 2", "P 31", 2),
    ("R 3 2:H", "R 3:H", 2),
    ("P 31 2 1", "C 1 2 1", 3),
    ("P 61", "P 31", 2),
    ("P 65", "P 1 21 1", 3),
    ("P 61 2 2", "P 61", 2),
    ("P 65 2 2", "P 32 2 1", 2),
    ("P 61 2 2", "P 31 1 2", 2),
    ("P 61 2 2", "C 2 2 21", 3),
    ("P 21 3", "P 21 21 21", 3),
    ("P 21 3", "R 3:H", 4),
    ("P 43 3 2", "P 21 3", 2),
    ("P 41 3 2", "P 41 21 2", 3),
    ("P 43 3 2", "R 3 2:H", 4),
)
NCS_OFFSET = 0.8


@dataclass(frozen=True)
class Case:
    kind: str
    true: str
    merged: str
    index: int
    seed: int

    @property
    def name(self) -> str:
        return re.sub(r"[ :]", "", f"{self.kind}_{self.true}_in_{self.merged}_{self.seed}")


def without_screws(group: str) -> str:
    return re.sub(r"\b([2346])[1-5]\b", r"\1", group)


def list_cases(seeds: int) -> list[Case]:
    return [
        case
        for seed in range(1, seeds + 1)
        for high, low, index in PAIRS
        for case in (
            Case("twin", low, high, index, seed),
            Case("ncs", low, high, index, seed),
            Case("low", high, low, index, seed),
        )
    ]


def recipe_of(case: Case) -> list[str]:
    """A twin of more domains has fewer measurements for each molecule, and less signal in each."""
    residues = 60 * (case.index - 1) if case.kind == "twin" else 60
    words = [f"--space-group={case.true}", f"--merge-in={without_screws(case.merged)}", f"--seed={case.seed}"]
    if case.kind == "ncs":
        words[1:2] = [f"--merge-in={case.merged}", f"--ncs-offset={NCS_OFFSET}"]
    return [*words, f"--residues={residues}", "--resolution=2.1", "--solvent=0.62"]


def solve(words: list[str], prefix: str) -> tuple[dict[str, Any], str]:
    done = subprocess.run([*words, "--no-maps"], capture_output=True, encoding="utf-8", check=False)
    Path(f"{prefix}.log").write_text(done.stderr + done.stdout, encoding="utf-8")
    return json.loads(Path(f"{prefix}.json").read_text(encoding="utf-8")), done.stdout


def run_case(case: Case, program: str, folder: Path, options: list[str]) -> dict[str, Any]:
    crystal, prefix = str(folder / case.name), str(folder / f"{case.name}_out")
    started = time.monotonic()
    subprocess.run(
        [program, "simulate", *recipe_of(case), "-o", crystal], stdout=subprocess.DEVNULL, check=True
    )
    search = [program, "mr", f"{crystal}.mtz", "--model", f"{crystal}_search.pdb", "-o", prefix]
    result, summary = solve([*search, "--space-group", without_screws(case.merged), *options], prefix)
    named = case.true in (result["space_group"], result["higher_symmetry"])
    misleads = result["verdict"] == "solved" and not named
    if result["higher_symmetry"]:
        command = shlex.split(summary[summary.index(": sixfold ") + 2 :].splitlines()[0])
        result, _ = solve([program, *command[1:], *options], command[-1])
    run = {
        "name": case.name,
        "verdict": result["verdict"],
        "space_group": result["space_group"],
        "ends_true": result["space_group"] == case.true and result["verdict"] == "solved",
        "misleads": misleads,
        "seconds": round(time.monotonic() - started, 1),
    }
    mark = "MISLEADS" if misleads else "" if run["ends_true"] else "missed"
    print(
        f"{case.name:32} {run['verdict']:12} {run['space_group']!s:12} {run['seconds']:6} s  {mark}",
        flush=True,
    )
    return run


def main() -> int:
    own, extra = split_options(sys.argv[1:])
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", help="the sixfold program")
    parser.add_argument("folder", type=Path, help="for the crystals and the runs")
    parser.add_argument("--only", default="", help="a regular expression for the runs' names")
    parser.add_argument("--seeds", type=int, default=1, help="crystals of each kind")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="runs at a time")
    args = parser.parse_args(own)
    cases = [case for case in list_cases(args.seeds) if re.search(args.only, case.name)]
    if not cases:
        parser.error("--only and --seeds leave no run")
    with ThreadPoolExecutor(args.jobs) as pool:
        runs = list(pool.map(lambda case: run_case(case, args.program, args.folder, extra), cases))
    right, misleading = sum(run["ends_true"] for run in runs), sum(run["misleads"] for run in runs)
    print(
        f"{right} of {len(runs)} are solved in the true group; {misleading} in a wrong one without naming it"
    )
    return 1 if misleading or right < 0.9 * len(runs) else 0


if __name__ == "__main__":
    sys.exit(main())
