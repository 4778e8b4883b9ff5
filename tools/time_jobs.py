#!/usr/bin/env python3
"""Time the searches of a corpus as whole processes, beside another release if one is given.

usage: time_jobs.py PROGRAM FOLDER CORPUS [--only GLOB ...] [--against PROGRAM] [-- OPTIONS]

Each case is told its copies and identity, and the two programs take turns. Prints the seconds of each
process, of its search passes and of its proof, with their sums and medians, and writes them to
FOLDER/times.json.
"""

import argparse
import fnmatch
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from jobs import VERDICT_CODES, case_words, cpu_seconds_of_children, split_options

COLUMNS = ("process", "cpu", "search", "proof")
Times = dict[str, float]


def time_job(command: list[str], prefix: Path) -> Times:
    started, cpu = time.perf_counter(), cpu_seconds_of_children()
    done = subprocess.run([*command, "-o", str(prefix)], capture_output=True, text=True, check=False)
    times = {"process": time.perf_counter() - started, "cpu": cpu_seconds_of_children() - cpu}
    if done.returncode not in VERDICT_CODES:
        sys.exit(f"{prefix.name}: {done.stderr.strip()}")
    stages = json.loads(Path(f"{prefix}_run.json").read_text(encoding="utf-8"))["seconds"]
    return {**times, "search": stages["search"], "proof": stages.get("proof", 0)}


def print_row(name: str, programs: list[Times]) -> None:
    print(f"{name:24}", *(f"{times[key]:8.3f}" for times in programs for key in COLUMNS), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("folder", type=Path, help="for the runs")
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--only", nargs="+", default=["*"], metavar="GLOB")
    parser.add_argument("--against", metavar="PROGRAM")
    own, extra = split_options(sys.argv[1:])
    options = parser.parse_args(own)
    programs = [options.program, *([options.against] if options.against else [])]
    cases = sorted(path.parent for path in options.corpus.glob("*/case.json"))
    cases = [case for case in cases if any(fnmatch.fnmatch(case.name, pattern) for pattern in options.only)]
    if not cases:
        parser.error(f"no case of {options.corpus} matches {' '.join(options.only)}")
    print(f"{'':24}", *(f"{key:>8}" for key in COLUMNS * len(programs)))
    rows: dict[str, list[Times]] = {}
    for case in cases:
        rows[case.name] = [
            time_job([program, "mr", *case_words(case), *extra], options.folder / str(index) / case.name)
            for index, program in enumerate(programs)
        ]
        print_row(case.name, rows[case.name])
    columns = [[{key: row[i][key] for key in COLUMNS} for row in rows.values()] for i in range(len(programs))]
    print_row("sum", [{key: sum(times[key] for times in column) for key in COLUMNS} for column in columns])
    print_row(
        "median", [{key: statistics.median(t[key] for t in column) for key in COLUMNS} for column in columns]
    )
    (options.folder / "times.json").write_text(json.dumps(rows, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
