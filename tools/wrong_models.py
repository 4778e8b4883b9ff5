#!/usr/bin/env python3
"""Search simulated crystals with unrelated models, none of which may be believed.

usage: wrong_models.py PROGRAM FOLDER [--count N] [--jobs N] [-- OPTIONS]

Run number i is the same crystal whatever the count. All searches are one `sixfold batch`; OPTIONS are
those of `sixfold mr`. Prints a row for each run and a tally, and writes both to FOLDER/wrong_models.json.
Exits with 1 if any run is solved or partial, and with 2 if any gave no verdict.
"""

import argparse
import csv
import json
import os
import random
import shlex
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

# The common groups of proteins, with P1, polar groups and a few of high symmetry.
GROUPS = "P212121 P1 P21 C2 P43212 P3121 C2221 P61 P21212 I222 P41 H3 P6122 I4 P32 H32 P213".split()
GROUPS_WITH_A_TWIN_LAW = "P32 P41 P61 H3 P3121 I4 P31 P63".split()
HARDWARE_OPTIONS = ("--device", "--cards", "--threads", "--virtual-cards")
VERDICTS = ("solved", "partial", "uncertain", "no_solution")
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


def search(options: argparse.Namespace, recipes: list[Recipe], extra: list[str]) -> None:
    hardware: list[str] = []
    job: list[str] = []
    words = iter(extra)
    for word in words:
        if word.partition("=")[0] not in HARDWARE_OPTIONS:
            job.append(word)
        else:
            hardware += [word] if "=" in word else [word, next(words, "")]
    manifest = options.folder / "manifest.tsv"
    with manifest.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, delimiter="\t")
        table.writerow(("id", "data", "model", "options"))
        for recipe in recipes:
            copies = recipe.copies if recipe.copies_given else "auto"
            model = f"crystals/{recipe.id}_search.pdb,copies={copies},identity={recipe.identity}"
            table.writerow((recipe.id, f"crystals/{recipe.id}.mtz", model, shlex.join(job)))
            (options.folder / "runs" / recipe.id / f"{recipe.id}.json").unlink(missing_ok=True)
    command = [options.program, "batch", manifest, "-o", options.folder / "runs", "--command", "mr"]
    command += ["--force", "--quiet", "--jobs", str(options.jobs), *hardware]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=False)


def read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def read_run(folder: Path, recipe: Recipe) -> dict[str, Any]:
    result = read_json(folder / "runs" / recipe.id / f"{recipe.id}.json")
    record = read_json(folder / "runs" / recipe.id / f"{recipe.id}_run.json")
    return {
        **asdict(recipe),
        "verdict": result.get("verdict", "missing"),
        **{
            key: result.get(key)
            for key in ("llg", "tfz", "cross_validated_llg", "time_limit_reached", "reason")
        },
        "best_copy_llg": max(
            (copy["cross_validated_llg"] or 0 for copy in result.get("copies", [])), default=None
        ),
        "seconds": record.get("seconds", {}).get("total"),
    }


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f}"


def print_runs(runs: list[dict[str, Any]]) -> None:
    row = "{:5} {:8} {:8} {:>8} {:7} {:12} {:>7} {:>5} {:>7} {:>7}"
    print(
        row.format("run", "kind", "group", "residues", "copies", "verdict", "LLG", "TFZ", "bent", "seconds")
    )
    for run in runs:
        copies = f"{run['copies']}{'' if run['copies_given'] else ' auto'}"
        names = [run[key] for key in ("id", "kind", "space_group", "residues")]
        figures = [figure(run[key]) for key in ("llg", "tfz", "best_copy_llg", "seconds")]
        print(row.format(*names, copies, run["verdict"], *figures))


def parse_options(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", help="the sixfold program")
    parser.add_argument("folder", type=Path, help="for the crystals and the runs")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--first", type=int, default=0, help="the number of the first run")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="runs at a time")
    parser.add_argument("--residues", type=int, nargs=2, default=(80, 400), metavar=("LEAST", "MOST"))
    parser.add_argument("--data-resolution", type=float, metavar="D", help="by default, from 2 to 3 Å")
    return parser.parse_args(words)


def main() -> int:
    words = sys.argv[1:]
    cut = words.index("--") if "--" in words else len(words)
    options = parse_options(words[:cut])
    options.folder.mkdir(parents=True, exist_ok=True)
    drawn = [draw_recipe(options.first + i, *options.residues) for i in range(options.count)]
    started = time.monotonic()
    with ThreadPoolExecutor(options.jobs) as pool:
        recipes = list(pool.map(lambda recipe: simulate(options, recipe), drawn))
    simulated = time.monotonic()
    search(options, recipes, words[cut + 1 :])
    runs = [read_run(options.folder, recipe) for recipe in recipes]
    tally = Counter(run["verdict"] for run in runs)
    summary = {
        "tally": dict(tally),
        "cut_short": sum(bool(run["time_limit_reached"]) for run in runs),
        "highest_llg": max((run["llg"] for run in runs if run["llg"] is not None), default=None),
        "highest_tfz": max((run["tfz"] for run in runs if run["tfz"] is not None), default=None),
        "highest_cross_validated_llg_of_a_copy": max(run["best_copy_llg"] or 0 for run in runs),
        "simulation_seconds": round(simulated - started, 1),
        "search_seconds": round(time.monotonic() - simulated, 1),
    }
    text = json.dumps({**summary, "runs": runs}, indent=1)
    (options.folder / "wrong_models.json").write_text(text + "\n", encoding="utf-8")
    print_runs(runs)
    print(json.dumps(summary))
    if tally["solved"] or tally["partial"]:
        return 1
    return 0 if all(verdict in VERDICTS for verdict in tally) else 2


if __name__ == "__main__":
    sys.exit(main())
