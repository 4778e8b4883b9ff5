"""Batches on several cards: each takes its part, and a lost one comes back."""

import collections
import unittest

from harness import ProgramTest

JOBS = [f"j{number}" for number in range(12)]
CARDS = ("--device", "cpu", "--virtual-cards", "4", "--threads", "4")


class Cards(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        self.simulate()
        rows = "".join(f"{job}\tc.mtz\tc_placed.pdb\n" for job in JOBS)
        (self.folder / "jobs.tsv").write_text("id\tdata\tmodel\n" + rows)
        self.sixfold("validate", "c.mtz", "--model", "c_placed.pdb", "--device", "cpu", "-o", "alone/j0")

    def batch(self, *words: str, **variables: str) -> str:
        """Returns the log. Every job must have the bytes of the lone run."""
        done = self.sixfold(
            "batch", "jobs.tsv", "--command", "validate", "-o", "out", *CARDS, *words, code=0, **variables
        )
        for job in JOBS:
            for suffix in (".mtz", "_model.pdb"):
                written = (self.folder / "out" / job / (job + suffix)).read_bytes()
                self.assertEqual(
                    written, (self.folder / "alone" / ("j0" + suffix)).read_bytes(), job + suffix
                )
        return done.stderr

    def owners(self) -> list[int]:
        return [self.read_json(f"out/{job}/{job}_run.json")["own_card"] for job in JOBS]

    def test_jobs_in_turn_take_the_cards_in_turn(self) -> None:
        self.batch("--jobs", "1")
        self.assertEqual(self.owners(), [0, 1, 2, 3] * 3)

    def test_jobs_side_by_side_share_the_cards(self) -> None:
        self.batch()
        self.assertEqual(sorted(collections.Counter(self.owners())), [0, 1, 2, 3])
        for job, card in zip(JOBS, self.owners(), strict=True):
            self.assertGreater(self.read_json(f"out/{job}/{job}_run.json")["cards"][card]["items"], 0)

    def test_a_lost_card_comes_back(self) -> None:
        log = self.batch("--jobs", "2", SIXFOLD_FAULTS="lose:0@2")
        self.assertEqual(log.count("the worker is being replaced"), 1, log)
        self.assertIn(0, self.owners()[4:])
        for job in JOBS[4:]:
            cards = self.read_json(f"out/{job}/{job}_run.json")["cards"]
            self.assertEqual([card["fault"] for card in cards], [None] * 4)


if __name__ == "__main__":
    unittest.main()
