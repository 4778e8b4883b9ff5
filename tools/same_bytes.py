#!/usr/bin/env python3
"""Run the same jobs on different hardware, and compare every output but PREFIX_run.json.

usage: same_bytes.py PROGRAM FOLDER CASE [CASE ...] [--device gpu|cpu] [--only NAME ...] [-- OPTIONS]

A CASE is a folder with a case.json, or the PREFIX given to `sixfold simulate`. Each configuration is
compared with the first. Prints a row for each, and writes them to FOLDER/same_bytes.json. Exits with 1 if
one device gives two answers, a run fails, or a card holds more than its plan. A difference between the
CPU and a GPU is reported, but is no failure.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from jobs import VERDICT_CODES, case_words, read_case, split_options

# The sign of each stage in PREFIX.json, in the order in which they run.
STAGES_OF_A_STEP = {"rotation scores": "rotation_peaks", "translation peaks": "translation_peaks"}
LATER_STAGES = {
    "poses": ("verdict", "space_group", "llg", "tfz", "copies", "alternatives", "null_distribution"),
    "maps": ("r_work", "r_free", "shells", "scaling", "blobs"),
}


@dataclass(frozen=True)
class Configuration:
    name: str
    virtual_cards: str = ""
    faults: str = ""
    on_cpu: bool = False


CONFIGURATIONS = (
    Configuration("plain"),
    *(Configuration(str(cards), str(cards)) for cards in (1, 2, 3, 4, 7)),
    Configuration("unequal", "12GB,6GB,2GB,20MB"),
    Configuration("delay", "4", "delay:0@3,delay:2@10"),
    Configuration("failure", "4", "fail:1@2,oom:3"),
    Configuration("own-failure", "3", "fail:0@3"),
    Configuration("cpu", on_cpu=True),
)


@dataclass
class Row:
    case: str
    configuration: str
    exit_code: int
    seconds: float | None
    search_seconds: float | None
    files_that_differ: list[str]
    first_stage_that_differs: str
    cards_over_plan: list[str]
    cards_that_failed: int
    passed: bool


def read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def job_words(case: Path) -> list[str]:
    if (case / "case.json").exists():
        return ["run" if read_case(case)["kind"] == "validation" else "mr", *case_words(case)]
    words = ["mr", f"{case}.mtz"]
    for path in sorted(case.parent.glob(f"{case.name}_search*.pdb")):
        words += ["--model", str(path)]
    return words


def run(command: list[str], configuration: Configuration, device: str, folder: Path) -> int:
    folder.mkdir(parents=True, exist_ok=True)
    command = [*command, "-o", str(folder / "job"), "--device", "cpu" if configuration.on_cpu else device]
    if configuration.virtual_cards:
        command += ["--virtual-cards", configuration.virtual_cards]
    environment = {**os.environ, "SIXFOLD_FAULTS": configuration.faults}
    with (folder / "log.txt").open("w", encoding="utf-8") as log:
        return subprocess.run(command, stdout=log, stderr=log, env=environment, check=False).returncode


def digests(folder: Path) -> dict[str, str]:
    files = (path for path in folder.glob("job*") if path.name != "job_run.json")
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def first_stage_that_differs(first: Path, other: Path) -> str:
    """PREFIX.json rounds its numbers, so a difference in the last bits may show only in PREFIX.h5."""
    results = [read_json(folder / "job.json") for folder in (first, other)]
    steps = zip(results[0].get("steps", []), results[1].get("steps", []), strict=False)
    for number, (one, two) in enumerate(steps, 1):
        for stage, key in STAGES_OF_A_STEP.items():
            if one.get(key) != two.get(key):
                return f"{stage} of step {number}"
    for stage, keys in LATER_STAGES.items():
        if any(results[0].get(key) != results[1].get(key) for key in keys):
            return stage
    return "below the digits of PREFIX.json: compare the .h5 files with h5diff"


def compare(first: Path, folder: Path, exit_code: int, may_differ: bool) -> Row:
    expected, found = digests(first), digests(folder)
    differing = sorted(name for name in expected | found if expected.get(name) != found.get(name))
    record = read_json(folder / "job_run.json")
    cards = [card for plan in record.get("plans", []) for card in plan["cards"]]
    over = [
        f"card {card['index']} held {card['peak_bytes']} bytes of {card['planned_bytes']}"
        for card in cards
        if card["peak_bytes"] > card["planned_bytes"]
    ]
    return Row(
        case=folder.parent.name,
        configuration=folder.name,
        exit_code=exit_code,
        seconds=record.get("seconds", {}).get("total"),
        search_seconds=record.get("seconds", {}).get("search"),
        files_that_differ=differing,
        first_stage_that_differs=first_stage_that_differs(first, folder) if differing else "",
        cards_over_plan=over,
        cards_that_failed=sum(card["fault"] is not None for card in cards),
        passed=exit_code in VERDICT_CODES and not over and (may_differ or not differing),
    )


def print_row(row: Row) -> None:
    findings = [f"{len(row.files_that_differ)} files differ" if row.files_that_differ else "same"]
    findings += [row.first_stage_that_differs, " ".join(row.files_that_differ), *row.cards_over_plan]
    findings += [f"{row.cards_that_failed} cards failed" if row.cards_that_failed else ""]
    heading = f"{row.case:22} {row.configuration:12} exit {row.exit_code} {row.seconds or 0:6.2f} s"
    print("ok    " if row.passed else "FAILED", heading, "; ".join(filter(None, findings)), flush=True)


def check_case(options: argparse.Namespace, case: Path, extra: list[str]) -> list[Row]:
    command = [options.program, *job_words(case), *extra]
    chosen = [each for each in CONFIGURATIONS if not options.only or each.name in options.only]
    first = options.folder / case.name / chosen[0].name
    rows = []
    for configuration in chosen:
        folder = first.with_name(configuration.name)
        exit_code = run(command, configuration, options.device, folder)
        rows.append(compare(first, folder, exit_code, configuration.on_cpu and options.device != "cpu"))
        print_row(rows[-1])
        if folder != first and rows[-1].passed and not rows[-1].files_that_differ:
            shutil.rmtree(folder)
    return rows


def parse_options(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program", help="the sixfold program")
    parser.add_argument("folder", type=Path, help="for the first run of each case, and those that differ")
    parser.add_argument("cases", type=Path, nargs="+")
    parser.add_argument("--device", choices=("gpu", "cpu"), default="gpu")
    parser.add_argument("--only", nargs="+", choices=[each.name for each in CONFIGURATIONS])
    parser.add_argument("--jobs", type=int, default=1, help="cases at a time")
    return parser.parse_args(words)


def main() -> int:
    own, extra = split_options(sys.argv[1:])
    options = parse_options(own)
    with ThreadPoolExecutor(options.jobs) as pool:
        cases = list(pool.map(lambda case: check_case(options, case, extra), options.cases))
    rows = [row for case in cases for row in case]
    text = json.dumps([asdict(row) for row in rows], indent=1)
    (options.folder / "same_bytes.json").write_text(text + "\n", encoding="utf-8")
    on_cpu = [row for row in rows if row.configuration == "cpu"]
    if on_cpu:
        same = sum(not row.files_that_differ for row in on_cpu)
        print(f"The CPU gave the same bytes in {same} of {len(on_cpu)} cases.")
    print(f"{sum(row.passed for row in rows)} of {len(rows)} runs passed.")
    return 0 if all(row.passed for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
