#!/usr/bin/env python3
"""Search real crystals with real models of another fold, none of which may be believed.

usage: wrong_crosses.py PROGRAM FOLDER CASE=FOLD ... [--count N] [--seed N] [--jobs N] [-- OPTIONS]

Each CASE is a folder with a case.json, which gives a crystal and a model; those of one FOLD are never
crossed. Half of the runs have the crystal's sequence, and half of those three alternative models. Prints a
row for each run and a tally, and writes both to FOLDER/null_runs.json. Exits with 1 if any run is solved or
partial, and with 2 if any gave no verdict.
"""

import argparse
import os
import random
import sys
from dataclasses import dataclass
from pathlib import Path

from jobs import read_case, split_options
from null_runs import NullRun, run_and_report


@dataclass(frozen=True)
class Case:
    folder: Path
    fold: str
    data: Path
    residues: int
    model: Path
    model_residues: int


def parse_case(word: str) -> Case:
    name, _, fold = word.rpartition("=")
    folder = Path(name)
    case = read_case(folder)
    model = case["models"][0]
    return Case(
        folder,
        fold,
        folder / case["data"],
        case["residues_in_asu"],
        folder / model["file"],
        model["residues"],
    )


def models_for(crystal: Case, cases: list[Case]) -> list[Case]:
    """Those that a user might mistake for the contents, or for one of up to four copies."""
    return [
        case
        for case in cases
        if case.fold != crystal.fold
        and crystal.residues / 4.5 <= case.model_residues <= 1.1 * crystal.residues
    ]


def draw_runs(cases: list[Case], count: int, draw: random.Random) -> list[NullRun]:
    pairs = [(crystal, model) for crystal in cases for model in models_for(crystal, cases)]
    if not 0 < count <= len(pairs):
        raise ValueError(f"--count is {count}, but these cases give {len(pairs)} crosses")
    runs = []
    for index, (crystal, model) in enumerate(draw.sample(pairs, count)):
        others = [case for case in models_for(crystal, cases) if case != model and index % 4 == 3]
        models = [model, *draw.sample(others, min(2, len(others)))]
        copies = draw.choice(("auto", max(1, crystal.residues // model.model_residues)))
        sequence = crystal.folder / "sequence.fasta" if index % 2 else None
        settings = f"copies={copies}" + ("" if sequence else f",identity={draw.choice((0.3, 0.5, 1.0))}")
        description = f"{crystal.folder.name} with {', '.join(m.folder.name for m in models)}; {settings}"
        files = [one.model for one in models]
        runs.append(NullRun(f"x{index:03}", description, crystal.data, files, settings, sequence))
    return runs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", help="the sixfold program")
    parser.add_argument("folder", type=Path, help="for the runs")
    parser.add_argument("cases", type=parse_case, nargs="+", metavar="CASE=FOLD")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="runs at a time")
    own, extra = split_options(sys.argv[1:])
    options = parser.parse_args(own)
    try:
        runs = draw_runs(options.cases, options.count, random.Random(options.seed))
    except ValueError as error:
        parser.error(str(error))
    options.folder.mkdir(parents=True, exist_ok=True)
    return run_and_report(options.program, options.folder, runs, options.jobs, extra)


if __name__ == "__main__":
    sys.exit(main())
