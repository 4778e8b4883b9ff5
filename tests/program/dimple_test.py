"""DIMPLE's command line and files, read as pipelines read them; and the scripts for Coot."""

import configparser
import json
import re
import shutil
import struct
import sys
import unittest
import zlib
from datetime import UTC, datetime, timedelta
from typing import Any

import gemmi
import numpy as np
from harness import PROGRAM, ProgramTest
from interface import CPU

PLACED = ("c.mtz", "c_placed.pdb")
BRIEF = ("--jelly", "0", "--restr-cycles", "4")
PICTURES = [f"blob{blob}v{view}" for blob in (1, 2) for view in (1, 2, 3)]

# Stands for Coot, and prints what it is asked to do.
COOT = """import json
def __getattr__(name):
    return lambda *values: print(json.dumps([name, *values]))
"""


def pixels_of(png: bytes) -> np.ndarray[Any, Any]:
    """Of an RGB image whose rows are not filtered."""
    width, height = struct.unpack(">II", png[16:24])
    packed, start = b"", 8
    while start < len(png):
        size, kind = struct.unpack_from(">I4s", png, start)
        packed += png[start + 8 : start + 8 + size] if kind == b"IDAT" else b""
        start += size + 12
    rows = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(height, -1)
    assert not rows[:, 0].any()
    return rows[:, 1:].reshape(height, width, 3).astype(int)


class DimpleTest(ProgramTest):
    def setUp(self) -> None:
        super().setUp()
        self.folder = self.folder.resolve()
        self.simulate("--residues=30", "--resolution=2.1", "--model-error=0.25", "--ligand", "--anomalous")

    def dimple(self, *words: str, code: int = 0) -> str:
        done = self.sixfold("dimple", *CPU, *BRIEF, *words, code=code)
        return done.stdout + done.stderr

    def log(self, folder: str = "out") -> configparser.RawConfigParser:
        log = configparser.RawConfigParser()
        log.read_string((self.folder / folder / "dimple.log").read_text(encoding="utf-8"))
        return log

    def mtz(self, name: str) -> gemmi.Mtz:
        return gemmi.read_mtz_file(str(self.folder / name))

    def free_set(self, name: str, label: str = "FreeR_flag", value: int = 0) -> set[tuple[float, ...]]:
        mtz = self.mtz(name)
        is_free = mtz.array[:, mtz.column_labels().index(label)] == value
        is_absent = mtz.spacegroup.operations().systematic_absences(mtz.make_miller_array())
        return {tuple(row) for row in mtz.array[is_free & ~is_absent, :3]}

    def coot_calls(self, script: str) -> dict[str, list[list[Any]]]:
        (self.folder / "coot.py").write_text(COOT)
        calls: dict[str, list[list[Any]]] = {}
        for line in self.call(sys.executable, script, PYTHONPATH=str(self.folder)).stdout.splitlines():
            name, *values = json.loads(line)
            calls.setdefault(name, []).append(values)
        return calls


class Files(DimpleTest):
    def test_a_link_writes_what_pipelines_read(self) -> None:
        (self.folder / "dimple").symlink_to(PROGRAM)
        words = ["c_placed.pdb", *CPU, "c.mtz", "out", "-fpng", "--anode", "-I", "IMEAN"]
        done = self.call("./dimple", *words, TZ="EAST-9")
        log = self.log()
        self.assertEqual(log.sections()[0], "workflow")
        self.assertIn("sixfold", log["workflow"]["prog"])
        self.assertEqual(log["workflow"]["args"].strip().split("\n"), words)
        times = [log[step][key] for step in log.sections()[1:] for key in ("start_time", "end_time")]
        self.assertEqual(times, sorted(times))
        started = datetime.strptime(times[0] + "+0900", "%Y-%m-%d %H:%M:%S%z")
        self.assertLess(abs(datetime.now(UTC) - started), timedelta(hours=1))
        screen = (self.folder / "out/screen.log").read_text(encoding="utf-8").splitlines()
        self.assertEqual(
            [line for line in screen if not line.startswith("Warning")], done.stdout.splitlines()
        )

        columns = {column.label: column.array for column in self.mtz("out/final.mtz").columns}
        self.assertLessEqual(
            {"SIGF", "FC", "PHIC_ALL", "FWT", "PHWT", "DELFWT", "PHDELWT", "FOM"}, set(columns)
        )
        remarks = (self.folder / "out/final.pdb").read_text()
        self.assertIn("PROGRAM     : SIXFOLD", remarks)
        flags, refined = columns["FreeR_flag"], log["refmac5 restr"]
        for rows, remark, key in (
            (flags != 0, "R VALUE            (WORKING SET)", "overall_r"),
            (flags == 0, "FREE R VALUE                    ", "free_r"),
            (flags >= 0, "R VALUE     (WORKING + TEST SET)", None),
        ):
            r = np.nansum(np.abs(columns["F"] - columns["FC_ALL"])[rows]) / np.nansum(columns["F"][rows])
            self.assertAlmostEqual(float(remarks.split(f"REMARK   3   {remark} :")[1][:8]), r, delta=2e-4)
            if key:
                self.assertAlmostEqual(refined.getfloat(key, 0), r, delta=2e-4)
                self.assertGreater(refined.getfloat(f"ini_{key}", 0), r)

        truth = gemmi.read_structure(str(self.folder / "c_truth.pdb"))
        *_, ligand, zinc = truth[0][0]
        blobs, scores = (json.loads(log["find-blobs"][key]) for key in ("blobs", "scores"))
        self.assertEqual((len(blobs), scores), (len(scores), sorted(scores, reverse=True)))
        self.assertEqual(
            log["find-blobs"]["info"], "Blob scores: " + " ".join(f"{s:.0f}" for s in scores[:8])
        )

        def distance(place: list[float], residue: gemmi.Residue) -> float:
            return min(truth.cell.find_nearest_image(gemmi.Position(*place), a.pos).dist() for a in residue)

        self.assertLess(min(distance(blob, ligand) for blob in blobs[:2]), 2)
        self.assertLess(distance(json.loads(log["anode"]["peaks"])[0], zinc), 1)
        images = [(self.folder / f"out/{name}.png").read_bytes() for name in PICTURES]
        self.assertEqual(len(set(images)), 6)
        for image in images:
            red, green, _ = pixels_of(image)[275:475, 400:600].transpose(2, 0, 1)
            self.assertGreater((green > red + 80).mean(), 0.02)

    def test_names_stay_text_in_the_log_and_in_coots_scripts(self) -> None:
        odd = ["#1 %(x)s.mtz", "a\n[evil]\nb: 1.pdb", "--xyzout", 'x");\\é{}.cif', "--hklo=./100%.mtz", "d é"]
        shutil.copy(self.folder / "c.mtz", self.folder / odd[0])
        shutil.copy(self.folder / "c_placed.pdb", self.folder / odd[1])
        self.dimple("-f", "jpeg", "--white-bg", *odd)
        log = self.log("d é")
        logged = log["workflow"]["args"].split("\n")[-len(odd) :]
        self.assertEqual([json.loads(logged[0]), json.loads(logged[1]), *logged[2:]], odd)
        self.assertNotIn("evil", log.sections())
        self.assertEqual((self.folder / "d é/blob2v3.jpeg").read_bytes()[:3], b"\xff\xd8\xff")
        self.assertTrue((self.folder / "d é" / odd[3]).read_text().startswith("data_"))

        moved = (self.folder / "d é").rename(self.folder / "moved")
        for script, model, reflections in (
            ("run-coot.py", odd[3], "100%.mtz"),
            ("sixfold_coot.py", "sixfold_refined.cif", "sixfold_refined.mtz"),
        ):
            calls = self.coot_calls(f"moved/{script}")
            self.assertEqual(calls["handle_read_draw_molecule_with_recentre"][0][0], str(moved / model))
            for path, amplitude, phase, *_ in calls["make_and_draw_map"]:
                self.assertEqual(path, str(moved / reflections))
                self.assertLessEqual({amplitude, phase}, set(self.mtz(path).column_labels()))
            np.testing.assert_allclose(
                calls["set_rotation_centre"][0], json.loads(log["find-blobs"]["blobs"])[0]
            )

    def test_only_its_own_files_are_replaced(self) -> None:
        self.dimple(*PLACED, "out", "-f", "png", "--white-bg")
        self.assertEqual(np.median(pixels_of((self.folder / "out/blob1v1.png").read_bytes())), 255)
        self.assertIn("would replace the input", self.dimple("c.mtz", "out/final.pdb", "out", code=1))
        self.dimple(*PLACED, "out", "--no-blob-search", "-f", "png")
        self.assertEqual(list(self.folder.glob("out/blob*")), [])
        self.assertNotIn("find-blobs", self.log().sections())
        model = self.folder / "out/final.pdb"
        model.write_text(model.read_text().replace("ATOM ", "HETAT", 1))
        before = {path: path.read_bytes() for path in model.parent.iterdir()}
        self.assertIn("--overwrite", self.dimple(*PLACED, "out", code=1))
        self.assertEqual({path: path.read_bytes() for path in model.parent.iterdir()}, before)
        self.dimple(*PLACED, "out", "--overwrite")
        self.assertIn("absent.mtz", self.dimple("absent.mtz", "c_placed.pdb", "out", code=1))
        self.assertFalse(model.exists())
        self.assertIn("absent.mtz", (self.folder / "out/screen.log").read_text())


class Options(DimpleTest):
    def test_each_is_honoured_or_named_in_a_warning(self) -> None:
        ignored = ["--weight=0.1", "--refmac-key=MAKE HYDR N", "--mr-prog=molrep", "--ItoF-prog=truncate"]
        ignored += ["--no-cleanup", "--dls-naming", "--rigid-cycles=5", "--mr-reso=120"]
        said = self.dimple("c.mtz", "c_truth.pdb", "out", *ignored, "--no-hetatm", "--reso", "2.5", "-ss")
        self.assertCountEqual(
            re.findall(r"Warning: (\S+) is ignored", said), [w.split("=")[0] for w in ignored]
        )
        self.assertNotIn("HETATM", (self.folder / "out/final.pdb").read_text())
        self.assertAlmostEqual(self.mtz("out/final.mtz").resolution_high(), 2.51, delta=0.01)
        self.dimple(*PLACED, "out", "--restr-cycles", "1")
        self.assertLessEqual(self.log().getint("refmac5 restr", "cycles"), 1)

    def test_the_mates_of_a_named_mean_are_reindexed_with_it(self) -> None:
        heights = []
        for words in ([], ["-I", "IMEAN"]):
            self.dimple(*PLACED, "out", "--anode", "--reindex=k,l,h", *words)
            heights.append(json.loads(self.log()["anode"]["heights"]))
        self.assertGreater(heights[0][0], 10)
        self.assertEqual(heights[1], heights[0])

    def test_a_gzip_name_keeps_its_format_and_gets_a_warning(self) -> None:
        self.assertIn("without compression", self.dimple(*PLACED, "out", "--xyzout", "final.cif.gz"))
        self.assertTrue((self.folder / "out/final.cif.gz").read_text().startswith("data_"))

    def test_what_would_mislead_is_refused(self) -> None:
        self.simulate("--residues=30", "--no-free-flags", prefix="bare")
        (self.folder / "bad.cif").write_text("no CIF")
        for words, cause in (
            ([*PLACED, "--refmac-key", "free 3"], "--freecolumn"),
            ([*PLACED, "--fcolumn", "FP"], "FP"),
            ([*PLACED, "-I", "I(+)", "--sigicolumn", "SD"], "SD"),
            ([*PLACED, "--libin", "bad.cif"], "bad.cif"),
            ([*PLACED, "--xyzout", "../final.pdb"], "--xyzout"),
            ([*PLACED, "--hklout", "dimple.log"], "--hklout"),
            ([*PLACED, "--from-step", "3"], "--from-step"),
            ([*PLACED, "bare.mtz"], "both"),
            (["bare.mtz", "bare_placed.pdb", "-R", "-"], "no free flags"),
            (["c.mtz", "c_search.pdb", "-M1"], "forbids"),
        ):
            self.assertIn(cause, self.dimple(*words, "out", code=1))
            self.assertEqual(list(self.folder.glob("**/final.*")), [])
        self.assertIn("folder", self.dimple(*PLACED, "c_truth.pdb", code=1))

    def test_the_free_set_may_come_from_a_file_of_flags_alone(self) -> None:
        mtz = self.mtz("c.mtz")
        while len(mtz.columns) > 4:
            mtz.remove_column(4)
        mtz.columns[3].label = "SETS"
        mtz.columns[3].array[:] = np.arange(mtz.nreflections) % 10
        mtz.write_to_file(str(self.folder / "flags.mtz"))
        self.dimple(*PLACED, "out", "-R", "flags.mtz", "--freecolumn", "SETS=3")
        self.assertEqual(self.free_set("out/final.mtz"), self.free_set("flags.mtz", "SETS", 3))
        self.dimple(*PLACED, "out", "-R-")
        self.assertEqual(self.free_set("out/final.mtz"), self.free_set("c.mtz"))


class Routes(DimpleTest):
    def test_the_best_of_several_models_is_refined(self) -> None:
        (self.folder / "empty.pdb").touch()
        said = self.dimple("c_search.pdb", "c_placed.pdb", "empty.pdb", "c.mtz", "c_truth.pdb", "out")
        self.assertIn("The best model: c_truth.pdb", said)
        self.assertRegex(said, "Warning: .*empty.pdb")
        self.assertIn("LIG", (self.folder / "out/final.pdb").read_text())
        self.assertNotIn("molecular replacement", self.log().sections())

    def test_it_searches_when_it_must_or_is_told_to(self) -> None:
        for words in (["c.mtz", "c_search.pdb", "--mr-num", "1"], [*PLACED, "-M", "0"]):
            self.dimple(*words, "out")
            self.assertEqual(self.read_json("out/sixfold.json")["route"], "mr")
            self.assertLess(self.log().getfloat("refmac5 restr", "free_r"), 0.4)

    def test_it_gives_up_on_a_wrong_model_unless_it_may_not_search(self) -> None:
        self.simulate("--residues=30", "--unrelated")
        self.assertIn("The verdict is", self.dimple(*PLACED, "out", "-M", "1"))
        self.assertGreater(self.log().getfloat("refmac5 restr", "ini_overall_r"), 0.4)
        self.assertIn("Giving up", self.sixfold("dimple", *PLACED, "out", *CPU, code=1).stdout)
        self.assertEqual(list(self.folder.glob("out/final.*")), [])
        self.assertEqual(self.log().sections()[-2:], ["rigid body", "molecular replacement"])
        self.simulate("--residues=200", prefix="huge")
        self.assertIn("Giving up", self.sixfold("dimple", "c.mtz", "huge_search.pdb", "out", code=1).stdout)


if __name__ == "__main__":
    unittest.main()
