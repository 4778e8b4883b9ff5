"""What the tests of the Python package share."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

import gemmi
import numpy as np

import sixfold

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("SIXFOLD_BUILD", ROOT / "build")) / "bin" / "sixfold"


def program(*words: str | Path) -> None:
    subprocess.run([PROGRAM, *words], check=True, capture_output=True)


class Crystal:
    def __init__(self, folder: Path, *words: str) -> None:
        program(
            "simulate", "--residues=50", "--space-group=P 21", "--resolution=2.8", *words, "-o", folder / "c"
        )
        self.folder = folder
        self.data = folder / "c.mtz"
        self.search = folder / "c_search.pdb"
        self.placed = folder / "c_placed.pdb"
        self.sequence = folder / "c.fasta"

    def mtz(self) -> gemmi.Mtz:
        return gemmi.read_mtz_file(str(self.data))

    def arrays(self, **changes: Any) -> dict[str, Any]:  # noqa: ANN401
        """The arguments of Reflections."""
        mtz = self.mtz()
        columns = {column.label: np.array(column.array, dtype=float) for column in mtz.columns}
        return {
            "hkl": mtz.make_miller_array(),
            "intensity": columns["IMEAN"],
            "sigma": columns["SIGIMEAN"],
            "free": columns["FreeR_flag"],
            "cell": mtz.cell,
            "space_group": mtz.spacegroup,
        } | changes


def findings(result: sixfold.Result | Path) -> dict[str, Any]:
    """PREFIX.json, less what it says of the inputs' names and formats."""
    record = json.loads(Path(f"{result}.json").read_text() if isinstance(result, Path) else result.json)
    for entry in record["copies"] + record["steps"] + record["search_models"]:
        del entry["model"]
    return {key: value for key, value in record.items() if key != "inputs"}


def script(code: str, *words: str | Path) -> subprocess.Popen[str]:
    """In a Python of its own, where `data` and `model` are the first two words."""
    start = "import os, sys, threading, sixfold\ndata, model = sys.argv[1:3]\n"
    command = [sys.executable, "-c", start + textwrap.dedent(code), *map(str, words)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def output_of(process: subprocess.Popen[str]) -> str:
    """It must end well, with nothing on standard error."""
    try:
        output, errors = process.communicate(timeout=300)
    finally:
        process.kill()
    assert (process.returncode, errors) == (0, "")
    return output
