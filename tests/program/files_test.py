"""No command removes or replaces a user's file unasked, nor an input at all."""

import gzip
import os
import random
import shutil
import tarfile
import unittest
from collections.abc import Callable
from pathlib import Path

from harness import PROGRAM, ROOT, ProgramTest
from interface import CPU, CRYSTAL, serving

JOB = ("validate", "c.mtz", "--model", "c_placed.pdb")
TYPO = ("run", "c.mzt", "--model", "c_placed.pdb")
SUFFIXES = (
    ".json _run.json _report.txt _report.html _model.cif _model.pdb .mtz .hkl .h5 _2fofc.ccp4 _fofc.ccp4 "
    "_coot.py _screen.tsv"
).split()


class FilesTest(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        self.folder = self.folder.resolve()
        self.sixfold("simulate", *CRYSTAL, "-o", "c")

    def contents(self, within: str = ".") -> dict[Path, bytes | Path]:
        paths = (path for path in (self.folder / within).rglob("*") if not path.is_dir())
        return {path: path.readlink() if path.is_symlink() else path.read_bytes() for path in paths}

    def assert_refused(
        self, *words: str, naming: str, saying: str = "--overwrite", within: str = "."
    ) -> None:
        before = self.contents(within)
        message = self.sixfold(*words, code=2).stderr
        self.assertIn(naming, message)
        self.assertIn(saying, message)
        self.assertEqual(self.contents(within), before)

    def write(self, name: str, content: str | bytes = "precious") -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, name: str) -> bytes:
        return (self.folder / name).read_bytes()

    def unpack_release(self) -> None:
        with tarfile.open(ROOT / "tests/released/0.1/files.tar.xz") as archive:
            archive.extractall(self.folder, filter="tar")


class Commands(FilesTest):
    def test_a_typing_slip_costs_nothing(self) -> None:
        self.assert_refused(*TYPO, "-o", "c", naming="c.mtz")
        self.assert_refused(*TYPO, "--detph", "full", "-o", "c", naming="--detph", saying="--depth")
        data = self.read("c.mtz")
        self.sixfold(*TYPO, "-o", "c", "--overwrite", code=2)
        self.assertEqual(self.read("c.mtz"), data)

    def test_a_prefix_that_passes_through_a_new_folder_spares_them_too(self) -> None:
        self.assert_refused(*TYPO, "-o", "new1/../c", naming="c.mtz")
        self.assert_refused(*JOB, "-o", "new2/../c", "--overwrite", naming="c.mtz", saying="the input")
        self.assert_refused(*JOB, "--detph", "full", "-o", "new3/../c", naming="--detph", saying="--depth")
        self.write("p.fasta")
        self.assert_refused("simulate", *CRYSTAL, "-o", "new4/../p", naming="p.fasta")

    def test_data_are_not_replaced_by_a_run_on_their_copy(self) -> None:
        self.write("c.mtz.gz", gzip.compress(self.read("c.mtz")))
        words = ("run", "c.mtz.gz", "--model", "c_placed.pdb", "-o", "c")
        self.assert_refused(*words, naming="c.mtz")
        self.sixfold(*words, "--overwrite")
        self.assertIn(b"sixfold verdict: solved", self.read("c.mtz"))
        self.sixfold(*words)

    def test_a_file_under_any_outputs_name_stops_the_job(self) -> None:
        self.sixfold(*JOB, "-o", "p")
        for suffix in SUFFIXES:
            with self.subTest(suffix):
                self.write(f"p{suffix}", '{"format": 1, "verdict": "solved"}')
                self.assert_refused(*JOB, "-o", "p", naming=f"p{suffix}")
                self.write(f"p{suffix}", "")
                self.sixfold(*JOB, "-o", "p")

    def test_every_command_asks(self) -> None:
        self.write("library/m.pdb", self.read("c_search.pdb"))
        for words, name in (
            (("mr", "c.mtz", "--model", "c_search.pdb"), "p.hkl"),
            (("screen", "c.mtz", "--library", "library"), "p_screen.tsv"),
            (("simulate", *CRYSTAL), "p.fasta"),
        ):
            self.write(name)
            self.assert_refused(*words, "-o", "p", naming=name)
            self.sixfold(*words, "-o", "p", "--overwrite")
            self.assertNotEqual(self.read(name), b"precious")
            self.sixfold(*words, "-o", "p")

    def test_links_folders_and_pipes_are_the_users(self) -> None:
        self.sixfold(*JOB, "-o", "q")
        result = self.read("q.mtz")
        for target in ("q.mtz", "nowhere"):
            (self.folder / "p.mtz").unlink(missing_ok=True)
            (self.folder / "p.mtz").symlink_to(target)
            self.assert_refused(*JOB, "-o", "p", naming="p.mtz")
            self.sixfold(*JOB, "--resolution=4", "-o", "p", "--overwrite")
            self.assertFalse((self.folder / "p.mtz").is_symlink() or (self.folder / "nowhere").exists())
        self.assertEqual(self.read("q.mtz"), result)
        (self.folder / "r.h5").mkdir()
        self.assert_refused(*JOB, "-o", "r", "--overwrite", naming="r.h5", saying="folder")
        os.mkfifo(self.folder / "s_run.json")
        self.assertIn("s_run.json", self.sixfold(*JOB, "-o", "s", code=2).stderr)

    def test_an_input_is_never_replaced(self) -> None:
        self.sixfold(*JOB, "-o", "p")
        (self.folder / "soft.pdb").symlink_to("p_model.pdb")
        (self.folder / "hard.pdb").hardlink_to(self.folder / "p_model.pdb")
        self.write("q.mtz", "unreadable")
        (self.folder / "r.mtz").symlink_to("unmounted/r.mtz")
        for prefix, *words in (
            *(("p", "c.mtz", "--model", name) for name in ("p_model.pdb", "soft.pdb", "hard.pdb")),
            ("p", *JOB[1:], "--free-from", "p.mtz"),
            ("q", "q.mtz", *JOB[2:]),
            ("r", "r.mtz", *JOB[2:]),
        ):
            self.assert_refused("run", *words, "-o", prefix, "--overwrite", naming=prefix, saying="the input")

    def test_an_mtz_that_gives_the_cell_is_an_input(self) -> None:
        self.sixfold(*JOB, "-o", "p")
        self.write("c.hkl.gz", gzip.compress(self.read("p.hkl")))
        data = self.read("c.mtz")
        done = self.sixfold("run", "c.hkl.gz", *JOB[2:], "-o", "c", "--overwrite", code=2)
        self.assertIn("would replace the input c.mtz", done.stderr)
        self.assertEqual(self.read("c.mtz"), data)

    def test_a_failed_job_gives_base_names(self) -> None:
        model = str(self.folder / "c_placed.pdb")
        for words in (
            ("run", f"{self.folder}/far/absent.mtz", "--model", model),
            ("run", "c.mtz", "--model", "far/absent.pdb,copies=2"),
            ("screen", "c.mtz", "--library", f"{self.folder}/far/absent/"),
            ("run", "c.mtz", f"{self.folder}/far/absent.mtz", "--model", model),
        ):
            self.sixfold(*words, "-o", str(self.folder / "p"), code=2)
            for name in ("p.json", "p_report.txt", "p_report.html"):
                self.assertNotRegex(self.read(name).decode(), f"{self.folder}|far/")
        self.assertIn(
            "far/absent.mtz", self.sixfold("run", "far/absent.mtz", *JOB[2:], "-o", "p", code=2).stderr
        )
        self.assertTrue(self.read_json("p.json")["reason"].startswith("absent.mtz: "))


class Contents(FilesTest):
    def assert_edits_are_spared(
        self, prefix: str, edits: dict[str, Callable[[bytes], bytes]], *words: str
    ) -> None:
        for suffix, edit in edits.items():
            with self.subTest(suffix):
                original = self.read(prefix + suffix)
                self.write(prefix + suffix, edit(original))
                self.assert_refused(*words, "-o", prefix, naming=prefix + suffix)
                self.write(prefix + suffix, original)

    def test_an_edited_result_is_the_users(self) -> None:
        def without_a_late_line(text: bytes) -> bytes:
            lines = text.splitlines(keepends=True)
            return b"".join(lines[:-4] + lines[-3:])

        def with_one_bit_changed(data: bytes) -> bytes:
            place = min(3000, len(data) - 50)
            return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]

        self.sixfold(*JOB, "-o", "p")
        self.assert_edits_are_spared("p", dict.fromkeys(SUFFIXES[2:-1], with_one_bit_changed), *JOB)
        self.assert_edits_are_spared(
            "p", dict.fromkeys(("_model.pdb", "_model.cif", ".hkl"), without_a_late_line), *JOB
        )

    def test_what_other_programs_made_of_an_old_result_is_the_users(self) -> None:
        self.unpack_release()
        refined = b"REMARK   3   PROGRAM     : REFMAC".ljust(80) + b"\n"
        edits: dict[str, Callable[[bytes], bytes]] = {
            "_model.pdb": lambda text: text.replace(b"CRYST1", refined + b"CRYST1"),
            "_model.cif": lambda text: text + b"\n_software.name refmac\n",
            ".mtz": lambda data: data.replace(b"COLUMN FC    ", b"COLUMN FC_ALL"),
            ".hkl": lambda text: text.replace(b"  -1\n", b"   1\n"),
            "_report.txt": lambda text: text + b"My notes.\n",
        }
        self.assert_edits_are_spared("result/p", edits, *JOB)

    def test_a_result_is_known_without_its_record(self) -> None:
        self.sixfold(*JOB, "-o", "p")
        for suffix in set(SUFFIXES) - {".hkl", "_screen.tsv"}:
            with self.subTest(suffix):
                self.write(f"q{suffix}", self.read(f"p{suffix}"))
                self.sixfold(*TYPO, "-o", "q", code=2)
                self.assertIn("c.mzt", self.read_json("q.json")["reason"])
                for path in self.folder.glob("q[._]*"):
                    path.unlink()
        (self.folder / "p_run.json").unlink()
        self.sixfold(*JOB, "-o", "p")

    def test_a_result_that_was_cut_short_is_replaced(self) -> None:
        self.unpack_release()
        self.sixfold(*JOB, "-o", "new/p")
        choice = random.Random(1)
        for folder in ("result", "new") * 6:
            shutil.copytree(self.folder / folder, self.folder / "cut")
            for path in sorted((self.folder / "cut").iterdir()):
                if path.name != "p_run.json":
                    size = path.stat().st_size
                    os.truncate(path, choice.randrange(size // 4 if folder == "result" else 0, size))
            self.assertIn("c.mzt", self.sixfold(*TYPO, "-o", "cut/p", code=2).stderr)
            self.assertEqual(len(os.listdir(self.folder / "cut")), 4)
            shutil.rmtree(self.folder / "cut")

    def test_a_result_does_not_inherit_a_simulations_checksums(self) -> None:
        self.sixfold(*JOB, "-o", "p")
        self.assertIn(b"sixfold checksum", self.read("c.mtz"))
        self.assertNotIn(b"sixfold checksum", self.read("p.mtz"))

    def test_simulate_replaces_only_what_it_wrote(self) -> None:
        self.simulate("--component=residues=20")
        self.simulate("--seed=2")
        self.simulate("--seed=3", "--component=residues=20")
        (self.folder / "c.mtz").unlink()
        self.simulate("--seed=3", "--component=residues=20")
        edits: dict[str, Callable[[bytes], bytes]] = {
            "_placed.pdb": lambda text: text.replace(b" 1.00 ", b" 0.50 ", 1),
            ".fasta": lambda _: b">A\nMKV\n",
            ".mtz": lambda data: data[:96] + bytes(4) + data[100:],
        }
        self.assert_edits_are_spared("c", edits, "simulate", *CRYSTAL)


class Services(FilesTest):
    def batch(self, *rows: str) -> tuple[str, ...]:
        self.write("jobs.csv", "\n".join(("id,data,model,options", *rows, "")))
        return ("batch", "jobs.csv", "-o", "out", *CPU)

    def test_a_row_spares_the_users_files(self) -> None:
        self.write("out/a/a.mtz")
        self.write("out/a/a.json")
        for row in ("a,c.mzt,c_placed.pdb,", "a,c.mtz,c_placed.pdb,--detph full", "a,c.mtz,c_placed.pdb,"):
            self.assert_refused(*self.batch(row), naming="a.mtz", within="out/a")
        self.sixfold(*self.batch("a,c.mtz,c_placed.pdb,--overwrite"))
        self.assertEqual(self.read_json("out/a/a.json")["verdict"], "solved")

    def test_a_rerun_spares_a_model_edited_in_place(self) -> None:
        words = self.batch("a,c.mtz,c_placed.pdb,")
        self.sixfold(*words)
        self.assertIn("1 finished already", self.sixfold(*words, "--overwrite").stderr)
        self.write("out/a/a_model.pdb", self.read("out/a/a_model.pdb").replace(b" 1.00 ", b" 0.50 "))
        self.assert_refused(*words, "--force", naming="a_model.pdb", within="out/a")
        self.sixfold(*words, "--overwrite")
        self.assertNotIn(b" 0.50 ", self.read("out/a/a_model.pdb"))

    def test_a_row_spares_another_rows_input(self) -> None:
        self.write("out/a/a.mtz", self.read("c.mtz"))
        words = self.batch("a,c.mtz,c_placed.pdb,", "b,out/a/a.mtz,c_placed.pdb,")
        self.assert_refused(*words, "--overwrite", naming="a.mtz", saying="the input", within="out/a")
        self.assertEqual(self.read_json("out/b/b.json")["verdict"], "solved")

    def test_the_summary_spares_the_users_files(self) -> None:
        words = self.batch("a,c.mtz,c_placed.pdb,")
        for name in ("summary.tsv", "summary.html"):
            self.write(f"out/{name}")
            self.assert_refused(*words, naming=name)
            self.sixfold(*words, "--overwrite")

    def test_a_failed_row_gives_base_names(self) -> None:
        self.sixfold(*self.batch("a,far/absent.mtz,c_placed.pdb,"), code=2)
        for name in ("a/a.json", "a/a_report.txt", "a/a_report.html", "summary.tsv"):
            self.assertIn(b"absent.mtz", self.read(f"out/{name}"))
            self.assertNotIn(b"far/", self.read(f"out/{name}"))

    def test_a_served_job_spares_the_users_files(self) -> None:
        self.write("served/p.json")
        with serving(PROGRAM, self.folder) as server:
            refused = server.ended(server.submit(*JOB, "-o", "served/p"))
            self.assertEqual(refused["exit_code"], 2)
            self.assertRegex(refused["reason"], r"p\.json.*--overwrite")
            self.assertEqual(list(self.contents("served").values()), [b"precious"])
            self.assertEqual(
                server.ended(server.submit(*JOB, "-o", "served/p", "--overwrite"))["exit_code"], 0
            )


if __name__ == "__main__":
    unittest.main()
