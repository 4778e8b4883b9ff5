"""What the scripts that run sixfold's jobs have in common."""

import json
import resource
from pathlib import Path
from typing import Any

# The program's exit codes for solved, no solution, and partial or uncertain.
VERDICT_CODES = (0, 3, 4)


def split_options(words: list[str]) -> tuple[list[str], list[str]]:
    """A script's own words, and those after `--`."""
    cut = words.index("--") if "--" in words else len(words)
    return words[:cut], words[cut + 1 :]


def read_case(folder: Path) -> dict[str, Any]:
    description: dict[str, Any] = json.loads((folder / "case.json").read_text(encoding="utf-8"))
    return description


def case_words(folder: Path) -> list[str]:
    """The data and the models of a corpus case, which are told their copies and expected errors."""
    description = read_case(folder)
    words = [str(folder / description["data"])]
    for model in description["models"]:
        settings = [f"{key}={model[key]}" for key in ("copies", "identity", "rms") if model.get(key)]
        words += ["--model", ",".join([str(folder / model["file"]), *settings])]
    return words


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
