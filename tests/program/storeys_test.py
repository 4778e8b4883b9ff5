"""The lint of includes between storeys, on small made-up trees."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TOOL = Path(__file__).resolve().parents[2] / "tools" / "storeys.py"
HEADERS = ["core/text.hpp", "crystal/cell.hpp", "report/page.hpp"]


class Storeys(unittest.TestCase):
    def faults(self, source: str, included: str) -> str:
        with tempfile.TemporaryDirectory() as folder:
            files = {f"include/sixfold/{name}": "" for name in HEADERS} | {"src/report/style.hpp": ""}
            for name, text in (files | {source: f"#include {included}\n"}).items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_text(text)
            run = subprocess.run([sys.executable, TOOL, folder], capture_output=True, text=True, check=False)
        self.assertEqual(run.returncode, 1 if run.stdout else 0, run.stderr)
        return run.stdout

    def test_a_storey_uses_those_below(self) -> None:
        self.assertEqual(self.faults("src/mr/search/a.cpp", '"sixfold/crystal/cell.hpp"'), "")
        self.assertEqual(self.faults("gpu/runtime/a.cu", "<cuda_runtime.h>"), "")

    def test_an_include_that_runs_upward_is_refused(self) -> None:
        for source, included in [
            ("src/mr/search/a.cpp", '"sixfold/report/page.hpp"'),
            ("src/job/a.cpp", '"../report/style.hpp"'),
            ("gpu/maps/a.cu", "<sixfold/report/page.hpp>"),
            ("gpu/runtime/a.cu", '"sixfold/crystal/cell.hpp"'),
            ("planner/a.cpp", '"sixfold/core/text.hpp"'),
        ]:
            self.assertIn("may not include", self.faults(source, included))

    def test_other_folders_and_stray_cuda_are_refused(self) -> None:
        self.assertIn("not a storey", self.faults("src/extra/a.cpp", "<vector>"))
        self.assertIn("belong in gpu/", self.faults("src/maps/a.cpp", "<cufft.h>"))


if __name__ == "__main__":
    unittest.main()
