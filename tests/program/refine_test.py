"""Refinement from the command line, in a batch and on the server."""

import csv
import unittest

from harness import PROGRAM, ProgramTest
from interface import CPU, serving

PLACED = ("c.mtz", "--model", "c_placed.pdb")


class Refinement(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        self.folder = self.folder.resolve()
        self.simulate("--residues=40", "--resolution=2.2")

    def test_the_summary_has_the_refined_figures(self) -> None:
        done = self.sixfold("refine", *PLACED, *CPU, "-o", "p")
        refined = self.read_json("p.json")["refined"]
        shown = done.stdout.splitlines()[1].rpartition("R-free ")[2]
        self.assertAlmostEqual(float(shown), refined["r_free"], delta=6e-4)
        self.assertIn("p_refined.cif", done.stdout)

    def test_the_monomer_library_comes_from_the_environment(self) -> None:
        (self.folder / "monomers").mkdir()
        (self.folder / "monomers/bad.cif").write_text("no CIF")
        done = self.sixfold("refine", *PLACED, *CPU, "-o", "p", code=2, CLIBD_MON=f"{self.folder}/monomers")
        self.assertIn("bad.cif", done.stderr.splitlines()[-1])
        self.assertNotIn(str(self.folder), self.read_json("p.json")["reason"])
        done = self.sixfold("refine", *PLACED, *CPU, "-o", "p", CLIBD_MON="absent")
        self.assertIn("CLIBD_MON", done.stderr)

    def test_a_batch_lists_refined_r_and_watches_its_dictionaries(self) -> None:
        (self.folder / "ligands").mkdir()
        (self.folder / "jobs.csv").write_text(
            "id,command,data,model,options\n"
            "a,refine,c.mtz,c_placed.pdb,\n"
            "b,run,c.mtz,c_placed.pdb,--refine none\n"
            "c,refine,c.mtz,c_placed.pdb,--restraints ligands\n"
        )
        for name in ("first.cif", "second.cif"):
            for old in (self.folder / "ligands").iterdir():
                old.unlink()
            (self.folder / "ligands" / name).write_text(name)
            (self.folder / "out/a/a_refined.mtz").unlink(missing_ok=True)
            self.sixfold("batch", "jobs.csv", "-o", "out", *CPU, code=2)
            with (self.folder / "out/summary.tsv").open(encoding="utf-8") as table:
                a, b, c = csv.DictReader(table, delimiter="\t")
            self.assertEqual(list(a)[-2:], ["refined_r_work", "refined_r_free"])
            self.assertEqual(float(a["refined_r_free"]), self.read_json("out/a/a.json")["refined"]["r_free"])
            self.assertEqual((b["r_free"], b["refined_r_free"]), (a["r_free"], ""))
            self.assertIn(name, c["reason"])
            self.assertTrue((self.folder / "out/a/a_refined.mtz").exists())

    def test_the_server_refines(self) -> None:
        with serving(PROGRAM, self.folder) as server:
            self.sixfold("submit", "--server", str(server.socket), "--wait", "refine", *PLACED, "-o", "p")
        self.assertLess(self.read_json("p.json")["refined"]["r_free"], self.read_json("p.json")["r_free"])


if __name__ == "__main__":
    unittest.main()
