"""Runs the `sh` blocks of the README and of the tutorial, in order, as a reader would."""

import os
import re
import shutil
import unittest

from harness import BUILD, PROGRAM, ROOT, ProgramTest

# These tests are themselves run by ./dev test.
DEV = f"""#!/bin/sh
case $1 in test | lint | package) ;; *) exec '{ROOT}/dev' "$@" ;; esac
"""


class Page(ProgramTest):
    def follow(self, page: str) -> None:
        """The folder stands for a checkout, with a crystal in it under the names that the pages use."""
        if BUILD != ROOT / "build" or "SIXFOLD_TOOLCHAIN" not in os.environ:
            self.skipTest("the pages call ./dev, so they are followed only under ./dev test")
        (self.folder / "build").symlink_to(BUILD)
        (self.folder / "dev").write_text(DEV)
        (self.folder / "dev").chmod(0o755)
        self.simulate(prefix="seed")
        for source, names in {
            "seed.mtz": ("data.mtz",),
            "seed_search.pdb": ("search.pdb",),
            "seed_placed.pdb": ("model.pdb", "apo.pdb"),
            "seed.fasta": ("sequence.fasta",),
        }.items():
            for name in names:
                shutil.copy(self.folder / source, self.folder / name)

        blocks = re.findall(
            r"^```(?:sh|bash)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.M | re.S
        )
        script = re.sub(r"^(git clone|cd sixfold)\b.*", "", "".join(blocks), flags=re.M)
        self.assertIn("./dev demo", script)
        self.call(
            "bash", "-exc", script, HOME=str(self.folder), PATH=f"{PROGRAM.parent}:{os.environ['PATH']}"
        )
        self.assertEqual(self.read_json("build/demo/result.json")["verdict"], "solved")


class Readme(Page):
    def test_commands(self) -> None:
        self.follow("README.md")


class Tutorial(Page):
    def test_commands(self) -> None:
        self.follow("docs/tutorial.md")
        for name, verdict in (
            ("first", "solved"),
            ("far", "solved"),
            ("complex", "solved"),
            ("soak", "solved"),
            ("wrong", "no_solution"),
        ):
            self.assertEqual(self.read_json(f"out/{name}.json")["verdict"], verdict, name)
        self.assertIsNotNone(self.read_json("out/first.json")["refined"])
        self.assertIsNotNone(self.read_json("out/far.json")["proof"])


if __name__ == "__main__":
    unittest.main()
