"""Data merged in too low a point group, and the options that change the axes."""

import unittest

from harness import PROGRAM, ProgramTest


class Symmetry(ProgramTest):
    def test_the_printed_command_solves_the_higher_group(self) -> None:
        for true, merged in (("P 43 21 2", "C 2 2 2"), ("C 1 2 1", "P 1")):
            with self.subTest(true=true):
                self.simulate(f"--space-group={true}", f"--merge-in={merged}")
                prefix = "it's $(touch gotcha) " + merged
                summary = self.sixfold(
                    "mr", "c.mtz", "--model=c_search.pdb", "--depth=quick", "-o", prefix
                ).stdout
                result = self.read_json(f"{prefix}.json")
                self.assertEqual((result["higher_symmetry"], len(result["copies"])), (true, 2))
                self.assertIn(f"higher symmetry {true}", summary)
                self.assertNotIn("gotcha", result["next_step"])

                command = summary[summary.index(": sixfold ") + 2 :].splitlines()[0]
                self.call("sh", "-c", command, PATH=f"{PROGRAM.parent}:/usr/bin:/bin")
                higher = self.read_json(f"{prefix}_{'C2' if true == 'C 1 2 1' else 'P43212'}.json")
                self.assertEqual((higher["space_group"], len(higher["copies"])), (true, 1))
                self.assertIsNone(higher["higher_symmetry"])
                self.assertLess(higher["r_free"], 0.35)
                self.assertFalse((self.folder / "gotcha").exists())

    def test_bad_changes_of_symmetry_are_refused_in_one_line(self) -> None:
        self.simulate()
        for words, cause in (
            (("inspect", "c.mtz", "--reindex=k,h,l"), "right-handed"),
            (("inspect", "c.mtz", "--reindex=h,h,l"), "right-handed"),
            (("inspect", "c.mtz", "--reindex=banana"), "not a change of indices"),
            (("simulate", "--space-group=P 31", "--merge-in=P 4", "-o", "d"), "no subgroup"),
            (
                ("simulate", "--space-group=P 31", "--merge-in=P 61 2 2", "--ncs-offset=9", "-o", "d"),
                "NCS offset",
            ),
            (("simulate", "--ncs-offset=1", "-o", "d"), "--merge-in"),
        ):
            with self.subTest(words=words):
                error = self.sixfold(*words, code=2).stderr
                self.assertIn(cause, error)
                self.assertEqual(error.count("\n"), 1)


if __name__ == "__main__":
    unittest.main()
