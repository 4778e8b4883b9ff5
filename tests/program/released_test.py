"""What the release SIXFOLD_RELEASE showed and wrote keeps working. pin_release.py describes the files."""

import csv
import json
import os
import sqlite3
import tarfile
import unittest
from contextlib import closing
from pathlib import Path

from harness import BUILD, PROGRAM, ROOT, ProgramTest
from interface import CPU, key_paths, names_shown, serving

RELEASE = ROOT / "tests/released" / os.environ["SIXFOLD_RELEASE"]
WRITTEN_IN = "/tmp/sixfold-released"


def state_of(folder: Path, pattern: str = "*") -> dict[str, tuple[int, bytes]]:
    """Differs after a file is written again, even with the same bytes: the archive's dates are zero."""
    return {path.name: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.glob(pattern)}


class ReleasedTest(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        self.folder = self.folder.resolve()
        with tarfile.open(RELEASE / "files.tar.xz") as archive:
            archive.extractall(self.folder, filter="tar")

    def assert_written_again(self, folder: str, pattern: str = "*") -> None:
        dates = {name: date for name, (date, _) in state_of(self.folder / folder, pattern).items()}
        self.assertTrue(dates and all(dates.values()), dates)


class Names(ProgramTest):
    def test_every_name_is_still_there(self) -> None:
        shown = names_shown(PROGRAM, self.folder.resolve())
        for kind, names in json.loads((RELEASE / "interface.json").read_text()).items():
            with self.subTest(kind):
                self.assertTrue(names)
                self.assertEqual(set(names) - set(shown[kind]), set())


class Api(ReleasedTest):
    def test_a_program_written_for_it_builds_and_solves(self) -> None:
        program = BUILD / f"bin/released_api_{RELEASE.name}"
        self.call(program, "c.mtz", "c_search.pdb", "c_placed.pdb", "result/p")
        self.assert_written_again("result")


class Results(ReleasedTest):
    def test_its_files_open_whole(self) -> None:
        stored = self.read_json("result/p.json")
        rows = len((self.folder / "result/p.hkl").read_text().splitlines()) - 1
        for data, model in (("p.mtz", "p_model.cif"), ("p.hkl", "p_model.pdb")):
            self.sixfold("validate", f"result/{data}", "--model", f"result/{model}", *CPU, "-o", "again")
            again = self.read_json("again.json")
            self.assertEqual(again["space_group"], stored["space_group"])
            self.assertEqual(again["cell"], stored["cell"])
            self.assertEqual(again["data"]["reflections"], rows)
            self.assertEqual(again["chain_fits"][0]["atoms"], stored["chain_fits"][0]["atoms"])
            self.assertLess(again["r_work"], stored["r_work"] + 0.02)

    def test_a_rerun_replaces_them(self) -> None:
        before = state_of(self.folder / "result")
        stored = self.read_json("result/p.json")
        self.sixfold("screen", "c.mtz", "--library", "library", *CPU, "-o", "result/p")
        self.assertLessEqual(before.keys(), state_of(self.folder / "result").keys())
        self.assert_written_again("result")
        self.assertEqual(key_paths(stored) - key_paths(self.read_json("result/p.json")), set())

    def test_a_rerun_replaces_those_of_a_refused_command(self) -> None:
        self.sixfold("run", "c.mtz", "--model", "c_placed.pdb", *CPU, "-o", "refused/p")
        self.assert_written_again("refused")

    def test_another_simulation_replaces_its_crystal(self) -> None:
        self.simulate("--seed=2")
        self.assert_written_again(".", "c[._]*")


class Refined(ReleasedTest):
    def test_its_models_open_with_their_r_factors(self) -> None:
        for data, model, result in (
            ("refined/p_refined.mtz", "refined/p_refined.cif", "refined/p.json"),
            ("dimple/final.mtz", "dimple/final.pdb", "dimple/sixfold.json"),
        ):
            self.sixfold("validate", data, "--model", model, *CPU, "-o", "again")
            stored = self.read_json(result)["refined"]
            self.assertAlmostEqual(self.read_json("again.json")["r_work"], stored["r_work"], delta=0.02)

    def test_a_rerun_replaces_them(self) -> None:
        self.sixfold("run", "c.mtz", "--model", "c_placed.pdb", *CPU, "-o", "refined/p")
        self.assert_written_again("refined")
        self.sixfold("dimple", "c.mtz", "c_placed.pdb", "dimple", *CPU)
        self.assert_written_again("dimple")


class Batch(ReleasedTest):
    def resume(self, *words: str) -> dict[str, dict[str, str]]:
        self.sixfold("batch", "jobs.csv", "-o", "batch", *CPU, *words, code=2)
        with (self.folder / "batch/summary.tsv").open(encoding="utf-8") as table:
            rows = {row["id"]: row for row in csv.DictReader(table, delimiter="\t")}
        verdicts = {name: row["verdict"] for name, row in rows.items()}
        self.assertEqual(verdicts, {"done": "solved", "bad": "error", "cut": "solved", "left": "solved"})
        return rows

    def test_it_resumes_and_repeats_no_finished_job(self) -> None:
        finished = state_of(self.folder / "batch/done")
        stored = self.read_json("batch/done/done.json")
        for _ in range(2):
            row = self.resume()["done"]
            self.assertEqual(state_of(self.folder / "batch/done"), finished)
            self.assertEqual(float(row["r_free"]), stored["r_free"])
            self.assertEqual(row["blob_near"], stored["blobs"][0]["nearest_residue"])

    def test_a_job_with_a_file_cut_short_runs_again(self) -> None:
        self.resume()
        for name in state_of(self.folder / "batch/done"):
            with self.subTest(name), tarfile.open(RELEASE / "files.tar.xz") as archive:
                done = [member for member in archive if "done" in Path(member.name).parts]
                archive.extractall(self.folder, done, filter="tar")
                path = self.folder / "batch/done" / name
                os.truncate(path, path.stat().st_size * 2 // 3)
                self.resume()
                self.assert_written_again("batch/done")

    def test_a_forced_rerun_replaces_every_result(self) -> None:
        self.resume("--force")
        for job in ("done", "bad", "cut", "left"):
            self.assert_written_again(f"batch/{job}")


class Queue(ReleasedTest):
    def setUp(self) -> None:
        super().setUp()
        # Only the paths change, so that tests can run side by side.
        with closing(sqlite3.connect(self.folder / "state/queue.sqlite")) as database, database:
            database.execute(
                "UPDATE jobs SET folder = replace(folder, :old, :new), prefix = replace(prefix, :old, :new)",
                {"old": WRITTEN_IN, "new": str(self.folder)},
            )
        self.stored = {job["id"]: job for job in self.read_json("jobs.json")["jobs"]}
        for job in self.stored.values():
            for key in ("folder", "prefix"):
                job[key] = job[key].replace(WRITTEN_IN, str(self.folder))

    def test_ended_jobs_are_kept_and_queued_ones_run(self) -> None:
        finished = state_of(self.folder / "served", "done*")
        with serving(PROGRAM, self.folder) as server:
            for job in (3, 4):
                record = server.ended(job)
                self.assertEqual((record["state"], record["verdict"]), ("done", "solved"))
                for key in ("arguments", "priority", "prefix", "submitted"):
                    self.assertEqual(record[key], self.stored[job][key])
            for job in (1, 2, 5):
                record = server.ended(job)
                self.assertEqual({key: record[key] for key in self.stored[job]}, self.stored[job])
            self.assertEqual(server.json("/v1/jobs/1/result"), self.read_json("served/done.json"))
            self.assertEqual(server.submit(*self.stored[1]["arguments"], key="first"), 1)
        self.assertEqual(state_of(self.folder / "served", "done*"), finished)

    def test_a_new_job_replaces_a_finished_ones_files(self) -> None:
        with serving(PROGRAM, self.folder) as server:
            job = server.submit(*self.stored[1]["arguments"], priority=9)
            self.assertEqual((job, server.ended(job)["verdict"]), (6, "solved"))
        self.assert_written_again("served", "done*")


if __name__ == "__main__":
    unittest.main()
