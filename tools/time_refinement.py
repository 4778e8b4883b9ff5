#!/usr/bin/env python3
"""Refine one placed model on one core, with sixfold and with Servalcat, and compare their CPU times.

usage: time_refinement.py PROGRAM FOLDER PREFIX [--servalcat PROGRAM]

PREFIX is that of a run of `sixfold mr`. Servalcat needs a monomer library in $CLIBD_MON, and runs ten cycles
of jelly body and then ten without, as is usual after molecular replacement.
"""

import argparse
import json
import os
import subprocess
from pathlib import Path

from jobs import VERDICT_CODES, cpu_seconds_of_children


def cpu_seconds(command: list[str], folder: Path) -> float:
    before = cpu_seconds_of_children()
    one_thread = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, cwd=folder, env=one_thread, stdout=subprocess.DEVNULL, check=False)
    if done.returncode not in VERDICT_CODES:
        done.check_returncode()
    return cpu_seconds_of_children() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path, help="for the runs")
    parser.add_argument("prefix", type=Path)
    parser.add_argument("--servalcat", default="servalcat")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    data, model = (f"{options.prefix.resolve()}{suffix}" for suffix in (".mtz", "_model.pdb"))

    own = [str(options.program.resolve()), "refine", data, "--model", model, "-o", "sixfold"]
    seconds = cpu_seconds([*own, "--device", "cpu", "--threads", "1"], options.folder)
    result = json.loads((options.folder / "sixfold.json").read_text(encoding="utf-8"))
    print(f"sixfold    {seconds:6.2f} s, R-free {result['refined']['r_free']:.3f}")

    peer = [options.servalcat, "refine_xtal_norefmac", "--hklin", data, "-s", "xray", "--ncycle", "10"]
    peer_seconds = cpu_seconds([*peer, "--model", model, "--jellybody", "-o", "jelly"], options.folder)
    peer_seconds += cpu_seconds([*peer, "--model", "jelly.pdb", "-o", "servalcat"], options.folder)
    print(f"Servalcat  {peer_seconds:6.2f} s: {peer_seconds / seconds:.1f} times as long")


if __name__ == "__main__":
    main()
