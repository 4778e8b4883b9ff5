#!/usr/bin/env python3
"""Search simulated crystals with unrelated models, none of which may be believed.

usage: wrong_models.py PROGRAM FOLDER [--count N] [--only GLOB ...] [--jobs N] [-- OPTIONS]

Run number i is the same crystal whatever the count. Half of the runs have the crystal's sequence, and half of
those three alternative models. All searches are one `sixfold batch`; OPTIONS are those of `sixfold mr`.
Prints a row for each run and a tally, and writes both to FOLDER/null_runs.json.
Exits with 1 if any run is solved or partial, and with 2 if any gave no verdict.
"""

import argparse
import fnmatch
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from jobs import split_options
from null_runs import NullRun, run_and_report

# The common groups of proteins, with P1, polar groups and a few of high symmetry.
GROUPS = "P212121 P1 P21 C2 P43212 P3121 C2221 P61 P21212 I222 P41 H3 P6122 I4 P32 H32 P213".split()
GROUPS_WITH_A_TWIN_LAW = "P32 P41 P61 H3 P3121 I4 P31 P63".split()
MOST_RESIDUES_IN_A_CRYSTAL = 600
SIMULATION_ATTEMPTS = 3


@dataclass(frozen=True)
class Recipe:
    id: str
    seed: int
    kind: str
    space_group: str
    residues: int
    copies: int
    copies_given: bool
    identity: float
    twin_fraction: float
    solvent: float
    resolution: float
    has_sequence: bool
    has_alternatives: bool


def draw_recipe(index: int, least_residues: int, most_residues: int) -> Recipe:
    """Of every five crystals one is twinned, one has translational NCS, and one has 75% solvent."""
    draw = random.Random(index)
    kind = ("plain", "twinned", "tncs", "wet", "plain")[index % 5]
    groups = GROUPS_WITH_A_TWIN_LAW if kind == "twinned" else GROUPS
    copies = draw.choice((2, 2, 3, 4)) if kind == "tncs" else draw.choice((1, 1, 1, 2, 2, 3))
    longest = max(least_residues, min(most_residues, MOST_RESIDUES_IN_A_CRYSTAL // copies))
    return Recipe(
        id=f"w{index:03}",
        seed=1000 * (index + 1),
        kind=kind,
        space_group=groups[index % len(groups)],
        residues=round(least_residues * (longest / least_residues) ** draw.random()),
        copies=copies,
        copies_given=draw.random() < 0.5,
        identity=draw.choice((1.0, 1.0, 0.5, 0.3)),
        twin_fraction=draw.choice((0.25, 0.4, 0.5)) if kind == "twinned" else 0,
        solvent=0.75 if kind == "wet" else 0.55,
        resolution=draw.choice((2.0, 2.5, 3.0, 3.0)),
        has_sequence=index % 2 == 1,
        has_alternatives=index % 4 == 3,
    )


def simulate(options: argparse.Namespace, recipe: Recipe) -> Recipe:
    """Takes the next seed if the molecules find no room, and returns the recipe that worked."""
    for seed in range(recipe.seed, recipe.seed + SIMULATION_ATTEMPTS):
        settings = {
            "--seed": seed,
            "--space-group": recipe.space_group,
            "--residues": recipe.residues,
            "--copies": recipe.copies,
            "--twin-fraction": recipe.twin_fraction,
            "--solvent": recipe.solvent,
            "--resolution": options.data_resolution or recipe.resolution,
            "-o": options.folder / "crystals" / recipe.id,
        }
        command = [options.program, "simulate", "--unrelated"]
        command += ["--tncs-order", str(recipe.copies)] if recipe.kind == "tncs" else []
        command += [str(word) for pair in settings.items() for word in pair]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode == 0:
            return replace(recipe, seed=seed)
    print(f"{recipe.id}: {done.stderr.strip()}", file=sys.stderr)
    return recipe


def run_of(recipe: Recipe, recipes: list[Recipe], crystals: Path) -> NullRun:
    """Its alternatives are the models of the other crystals that are nearest in size."""
    by_size = sorted(recipes, key=lambda other: (other != recipe, abs(other.residues - recipe.residues)))
    models = [crystals / f"{one.id}_search.pdb" for one in by_size[: 3 if recipe.has_alternatives else 1]]
    settings = f"copies={recipe.copies if recipe.copies_given else 'auto'}"
    settings += "" if recipe.has_sequence else f",identity={recipe.identity}"
    description = f"{recipe.kind} {recipe.space_group}, {recipe.copies} × {recipe.residues}; {settings}"
    sequence = crystals / f"{recipe.id}.fasta" if recipe.has_sequence else None
    return NullRun(recipe.id, description, crystals / f"{recipe.id}.mtz", models, settings, sequence)


def parse_options(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", help="the sixfold program")
    parser.add_argument("folder", type=Path, help="for the crystals and the runs")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="the number of the first run")
    parser.add_argument("--only", nargs="+", default=["*"], metavar="GLOB", help="search only these runs")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="runs at a time")
    parser.add_argument("--residues", type=int, nargs=2, default=(80, 400), metavar=("LEAST", "MOST"))
    parser.add_argument("--data-resolution", type=float, metavar="D", help="by default, from 2 to 3 Å")
    return parser.parse_args(words)


def main() -> int:
    own, extra = split_options(sys.argv[1:])
    options = parse_options(own)
    drawn = [draw_recipe(options.first + i, *options.residues) for i in range(options.count)]
    chosen = {glob: fnmatch.filter((recipe.id for recipe in drawn), glob) for glob in options.only}
    if unmatched := [glob for glob, ids in chosen.items() if not ids]:
        print(f"no run of this draw matches {' '.join(unmatched)}", file=sys.stderr)
        return 2
    options.folder.mkdir(parents=True, exist_ok=True)
    # The whole draw is simulated, since it supplies the alternatives.
    with ThreadPoolExecutor(options.jobs) as pool:
        recipes = list(pool.map(lambda recipe: simulate(options, recipe), drawn))
    wanted = set().union(*chosen.values())
    runs = [run_of(recipe, recipes, options.folder / "crystals") for recipe in recipes if recipe.id in wanted]
    return run_and_report(options.program, options.folder, runs, options.jobs, extra)


if __name__ == "__main__":
    sys.exit(main())
