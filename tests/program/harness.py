"""What the tests of the whole program share."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SIXFOLD_BUILD", ROOT / "build"))
PROGRAM = BUILD / "bin" / "sixfold"


def is_configured_with(option: str) -> bool:
    return f"\n{option}:BOOL=ON\n" in (BUILD / "CMakeCache.txt").read_text()


class ProgramTest(unittest.TestCase):
    """Each test works in an empty folder of its own."""

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="sixfold-")))

    def call(self, *command: str | Path, code: int = 0, **variables: str) -> subprocess.CompletedProcess[str]:
        """Runs a command with some more environment variables, and checks its exit code."""
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=os.environ | variables,
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        self.assertEqual(done.returncode, code, f"{command}\n{done.stdout}{done.stderr}")
        return done

    def sixfold(self, *words: str, code: int = 0, **variables: str) -> subprocess.CompletedProcess[str]:
        return self.call(PROGRAM, *words, code=code, **variables)

    def simulate(self, *words: str, prefix: str = "c") -> None:
        self.sixfold(
            "simulate", "--residues=60", "--space-group=P 21", "--resolution=2.8", *words, "-o", prefix
        )

    def read_json(self, name: str) -> dict[str, Any]:
        return dict(json.loads((self.folder / name).read_text(encoding="utf-8")))
