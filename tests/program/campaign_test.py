"""Batches with no manifest, and the campaign page."""

import csv
import html
import json
import os
import re
import shutil
import sys
import unittest
from pathlib import Path

import gemmi
import numpy as np
from harness import PROGRAM, ROOT, ProgramTest
from interface import CPU

sys.path.append(str(ROOT / "tools"))
from simulate_campaign import simulate

QUICK = ("--refine", "none", "--no-maps", *CPU)
HOSTILE = "<img src=x onerror=alert(1)>\"&amp;,'<script>#%41"

# It follows the page's own scripts, uses the page as a reader would, and leaves what it saw in the title.
READER = """<script>
const shown = () => [...document.querySelectorAll("tbody tr")].filter(row => row.offsetHeight);
const ids = () => shown().map(row => row.cells[1].textContent);
const headings = [...document.querySelectorAll("th button")];
const sortBy = name => headings.find(one => one.textContent === name).click();
const withField = (name, property, value) => {
  const field = document.forms[0].elements[name], before = field[property];
  const set = to => { field[property] = to; field.dispatchEvent(new Event("input", {bubbles: true})); };
  set(value);
  const found = ids();
  set(before);
  return found;
};
onload = () => {
  const seen = {ranked: ids(), widths: [...document.images].map(image => image.naturalWidth)};
  seen.words = withField("words", "value", "<IMG");
  seen.unusual = withField("unusual", "checked", true);
  seen.errors = withField("verdict", "value", "error");
  seen.fine = withField("resolution", "value", "2.2");
  sortBy("R-free");
  seen.rising = ids();
  sortBy("R-free");
  seen.falling = ids();
  document.querySelector(".site").click();
  seen.site = ids();
  shown()[0].querySelector("img").click();
  seen.enlarged = document.querySelector("dialog[open] img").width;
  document.title = JSON.stringify(seen);
};
</script>"""


class CampaignTest(ProgramTest):
    def rows(self, folder: str = "out") -> list[dict[str, str]]:
        with (self.folder / folder / "campaign.csv").open(encoding="utf-8", newline="") as table:
            return list(csv.DictReader(table))


class Files(CampaignTest):
    def setUp(self) -> None:
        super().setUp()
        self.simulate("--residues=30", "--space-group=P 41", "--resolution=2.6")

    def copy(self, *names: str) -> tuple[str, ...]:
        for name in names:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.folder / "c.mtz", self.folder / name)
        return names

    def test_ids_come_from_names_and_a_rerun_repeats_nothing(self) -> None:
        names = self.copy("a/p/data.mtz", "b/p/data.mtz", "run.1.mtz.gz", ".new\nline.mtz")
        words = ("batch", *names, "./run.1.mtz.gz", "--model", "c_placed.pdb", *QUICK, "-o", "out")
        self.sixfold(*words)
        self.assertEqual([row["id"] for row in self.rows()], ["a_p_data", "b_p_data", "run.1", "_new line"])
        self.assertEqual({(row["excess"], row["cell_change"]) for row in self.rows()}, {("0", "0.00")})
        page = (self.folder / "out/campaign.html").read_bytes()
        self.assertIn("0 to run, 4 finished", self.sixfold(*words, "--threads", "1").stderr)
        self.assertEqual((self.folder / "out/campaign.html").read_bytes(), page)

        self.sixfold("run", "run.1.mtz.gz", "--model", "c_placed.pdb", *QUICK, "-o", "single/run.1")
        for path in (self.folder / "single").iterdir():
            if not path.name.endswith("_run.json"):
                self.assertEqual(path.read_bytes(), (self.folder / "out/run.1" / path.name).read_bytes())

    def test_a_switch_that_is_turned_off_stays_off(self) -> None:
        words = ("--model", "c_placed.pdb", "--refine", "none", "--no-maps=false", *CPU)
        self.sixfold("batch", "c.mtz", *words, "-o", "out")
        self.assertTrue((self.folder / "out/c/c_fofc.ccp4").exists())

    def test_mistakes_stop_it_before_it_starts(self) -> None:
        self.copy("c.hkl")
        for words, cause in (
            (["c.mtz", "c.hkl", "--model", "c_placed.pdb"], "c.mtz and c.hkl would have one id"),
            (["c.mtz", "c.hkl"], "--model"),
            (["c.mtz"], "--model"),
            (["c.mtz", "--model", "absent.pdb"], "absent.pdb"),
            (["c.mtz", "--model", "c_placed.pdb", "--refine", "hard"], "--refine"),
        ):
            self.assertIn(cause, self.sixfold("batch", *words, "-o", "out", code=2).stderr)
            self.assertFalse((self.folder / "out").exists())

    def test_crystals_share_the_models_indexing_and_one_free_set(self) -> None:
        for name, operator, keep in (("other", "k,h,-l", 0.9), ("donor", "h,k,l", 0.7)):
            mtz = gemmi.read_mtz_file(str(self.folder / "c.mtz"))
            mtz.set_data(mtz.array[np.random.default_rng(1).random(mtz.nreflections) < keep])
            if name == "other":
                mtz.remove_column(3)
            mtz.reindex(gemmi.Op(operator))
            mtz.write_to_file(str(self.folder / f"{name}.mtz"))
        words = ("--model", "c_placed.pdb", "--free-from", "donor.mtz", *QUICK)
        self.sixfold("batch", "c.mtz", "other.mtz", *words, "-o", "out")
        written = []
        for name in ("c", "other"):
            mtz = gemmi.read_mtz_file(str(self.folder / f"out/{name}/{name}.mtz"))
            written.append({tuple(row[:3]): (row[3], row[6]) for row in mtz.array if row[6] == row[6]})
            self.assertLess(
                np.abs(self.read_json(f"out/{name}/{name}.json")["copies"][0]["translation"]).max(), 1
            )
        self.assertGreater(len(written[1]), 500)
        self.assertLessEqual(written[1].items(), written[0].items())

    def test_a_manifest_takes_options_too_and_may_be_named_like_the_page(self) -> None:
        manifest = "id,data,model\na,../c.mtz,../c_placed.pdb\n"
        (self.folder / "out").mkdir()
        (self.folder / "out/campaign.csv").write_text(manifest)
        words = ("--sequence", "c.fasta", *QUICK, "--overwrite")
        self.assertIn(
            "no campaign page", self.sixfold("batch", "out/campaign.csv", *words, "-o", "out").stderr
        )
        self.assertEqual((self.folder / "out/campaign.csv").read_text(), manifest)
        self.assertIn("sequence", [entry["role"] for entry in self.read_json("out/a/a.json")["inputs"]])
        self.assertEqual(list(self.folder.glob("out/a/*.ccp4")), [])


class Ranking(CampaignTest):
    def test_ligands_rank_above_a_misfit_that_all_share(self) -> None:
        campaign = simulate(PROGRAM, self.folder, crystals=10, hits=2, residues=40, seed=1)
        self.sixfold("batch", *map(str, campaign.data), "--model", "apo.pdb", "--no-maps", *CPU, "-o", "out")
        rows = self.rows()
        self.assertEqual({row["id"] for row in rows[:2]}, campaign.hits)
        self.assertEqual([row["stands_out"] for row in rows], ["yes"] * 2 + ["no"] * 8)
        apo = gemmi.read_structure(str(campaign.model))
        for row in rows:
            place = gemmi.Position(*(float(row[f"blob1_{axis}"]) for axis in "xyz"))
            if row["id"] in campaign.hits:
                self.assertLess(apo.cell.find_nearest_image(place, campaign.ligand).dist(), 3)
                self.assertEqual(row["blob1_site"], "1")
            result = self.read_json(f"out/{row['id']}/{row['id']}.json")
            self.assertEqual(float(row["r_free"]), result["refined"]["r_free"])
            self.assertAlmostEqual(float(row["resolution"]), result["data"]["d_min"], delta=0.006)
            changes = 100 * (np.array(result["cell"][:3]) / apo.cell.parameters[:3] - 1)
            self.assertAlmostEqual(float(row["cell_change"]), max(changes, key=abs), delta=0.006)
        # The misfit is there to be mistaken for a ligand.
        blobs = [self.read_json(f"out/{row['id']}/{row['id']}.json")["blobs"] for row in rows]
        near = [
            any(
                apo.cell.find_nearest_image(gemmi.Position(*b["position"]), campaign.misfit).dist() < 4
                for b in own[:3]
            )
            for own in blobs
        ]
        self.assertGreater(sum(near), 7)


class Page(CampaignTest):
    def browse(self, browser: str, page: Path) -> str:
        flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--user-data-dir=profile"]
        # Host names resolve to nothing, so that the browser's own requests stay on this machine.
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND", "--enable-logging=stderr", "--dump-dom"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        done = self.call("timeout", "300", browser, *flags, page.as_uri())
        self.assertNotIn(":CONSOLE", done.stderr)
        return done.stdout

    def test_chromium_sorts_and_filters_it_and_names_stay_text(self) -> None:
        browser = next(
            filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
        )
        if browser is None:
            self.skipTest("Chromium is not on PATH")
        campaign = simulate(PROGRAM, self.folder, crystals=5, hits=1, residues=30, seed=2)
        hit = next(path for path in campaign.data if path.stem in campaign.hits)
        hit.rename(self.folder / f"{HOSTILE}.mtz")
        (self.folder / "=1+1.mtz").write_text("</table><script>alert(2)</script>")
        names = sorted(path.name for path in self.folder.glob("*.mtz"))
        self.sixfold("batch", *names, "--model", "apo.pdb", *QUICK, "-o", "out", code=2)
        *rows, failed = self.rows()
        self.assertEqual((failed["id"], failed["rank"]), ("'=1+1", ""))

        page = self.folder / "read.html"
        page.write_text((self.folder / "out/campaign.html").read_text("utf-8") + READER, "utf-8")
        title = re.search("<title>(.*?)</title>", self.browse(browser, page))
        assert title
        seen = json.loads(html.unescape(title[1]))
        self.assertEqual(seen["ranked"], [row["id"] for row in rows] + ["=1+1"])
        for key in ("words", "unusual"):
            self.assertEqual(seen[key], [HOSTILE])
        self.assertEqual(seen["errors"], ["=1+1"])
        self.assertEqual(seen["fine"], [row["id"] for row in rows if float(row["resolution"]) <= 2.2])
        rising = [row["id"] for row in sorted(rows, key=lambda row: float(row["r_free"]))]
        self.assertEqual((seen["rising"], seen["falling"]), ([*rising, "=1+1"], [*rising[::-1], "=1+1"]))
        at_site = {row["id"] for row in rows if "1" in (row[f"blob{i}_site"] for i in (1, 2, 3))}
        self.assertEqual(set(seen["site"]), at_site)
        self.assertGreater(len(seen["widths"]), 5)
        self.assertEqual(set(seen["widths"]), {288})
        self.assertGreater(seen["enlarged"], 288)


if __name__ == "__main__":
    unittest.main()
