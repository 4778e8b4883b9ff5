"""Searches that have no right answer, as one `sixfold batch`, and their tally."""

import csv
import json
import shlex
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HARDWARE_OPTIONS = ("--device", "--cards", "--threads", "--virtual-cards")
VERDICTS = ("solved", "partial", "uncertain", "no_solution")


@dataclass(frozen=True)
class NullRun:
    id: str
    description: str
    data: Path
    models: list[Path]  # Alternatives.
    settings: str  # As after a model's name.
    sequence: Path | None


def search(program: str, folder: Path, runs: list[NullRun], jobs: int, options: list[str]) -> None:
    hardware: list[str] = []
    job: list[str] = []
    words = iter(options)
    for word in words:
        if word.partition("=")[0] not in HARDWARE_OPTIONS:
            job.append(word)
        else:
            hardware += [word] if "=" in word else [word, next(words, "")]
    manifest = folder / "manifest.tsv"
    with manifest.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, delimiter="\t")
        table.writerow(("id", "data", "model", "options"))
        for run in runs:
            first, *others = (str(model.resolve()) for model in run.models)
            model = ",".join([first, run.settings, *(f"or={other}" for other in others)])
            sequence = ["--sequence", str(run.sequence.resolve())] if run.sequence else []
            table.writerow((run.id, run.data.resolve(), model, shlex.join(job + sequence)))
            (folder / "runs" / run.id / f"{run.id}.json").unlink(missing_ok=True)
    command = [program, "batch", str(manifest), "-o", str(folder / "runs"), "--command", "mr"]
    command += ["--force", "--quiet", "--jobs", str(jobs), *hardware]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=False)


def outcome_of(folder: Path, run: NullRun) -> dict[str, Any]:
    path = folder / "runs" / run.id / f"{run.id}.json"
    result = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    return {
        "id": run.id,
        "description": run.description,
        "verdict": result.get("verdict", "missing"),
        **{key: result.get(key) for key in ("llg", "tfz", "time_limit_reached", "reason")},
        "bent_llg": max(
            (copy["cross_validated_llg"] or 0 for copy in result.get("copies", [])), default=None
        ),
    }


def run_and_report(program: str, folder: Path, runs: list[NullRun], jobs: int, options: list[str]) -> int:
    """Returns 1 if any run is solved or partial, and 2 if any gave no verdict."""
    started = time.monotonic()
    search(program, folder, runs, jobs, options)
    outcomes = [outcome_of(folder, run) for run in runs]
    tally = Counter(outcome["verdict"] for outcome in outcomes)
    figures = ("llg", "tfz", "bent_llg")
    summary = {
        "tally": dict(tally),
        "cut_short": sum(bool(outcome["time_limit_reached"]) for outcome in outcomes),
        **{f"highest_{key}": max(outcome[key] or 0 for outcome in outcomes) for key in figures},
        "seconds": round(time.monotonic() - started, 1),
    }
    text = json.dumps({**summary, "runs": outcomes}, indent=1)
    (folder / "null_runs.json").write_text(text + "\n", encoding="utf-8")
    row = "{:6} {:12} {:>7} {:>5} {:>7}  {}"
    print(row.format("run", "verdict", "LLG", "TFZ", "bent", ""))
    for outcome in outcomes:
        cells = ["-" if outcome[key] is None else f"{outcome[key]:.1f}" for key in figures]
        print(row.format(outcome["id"], outcome["verdict"], *cells, outcome["description"]))
    print(json.dumps(summary))
    if tally["solved"] or tally["partial"]:
        return 1
    return 0 if all(verdict in VERDICTS for verdict in tally) else 2
