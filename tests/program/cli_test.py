"""The command line: usage, exit codes, streams and signals."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
import unittest

from harness import PROGRAM, ROOT, ProgramTest, is_configured_with

SEARCH = ("c.mtz", "--model", "c_search.pdb,copies=1")
COMMANDS = "run mr validate screen plan devices inspect simulate batch serve submit jobs cancel".split()


class Usage(ProgramTest):
    def refusal(self, *words: str) -> str:
        done = self.sixfold(*words, code=2)
        self.assertEqual(done.stdout, "")
        self.assertEqual(done.stderr.count("\n"), 1, done.stderr)
        return done.stderr

    def test_help_and_version(self) -> None:
        self.assertRegex(self.sixfold("--version").stdout, r"^sixfold \d+\.\d+\.\d+\n$")
        overview = self.sixfold(code=2).stderr
        for command in COMMANDS:
            self.assertRegex(overview, rf"\n +{command} ")
            self.assertIn(f"sixfold {command}", self.sixfold(command, "--help").stdout)

    def test_a_mistake_is_answered_in_one_line(self) -> None:
        self.assertIn("did you mean validate?", self.refusal("valdiate", "c.mtz"))
        self.assertIn("did you mean --model?", self.refusal("mr", "c.mtz", "--modle", "m.pdb", "-o", "p"))
        self.assertIn("did you mean --json?", self.refusal("devices", "--jsno"))
        self.assertIn("--output is required", self.refusal("mr", *SEARCH))
        self.assertIn("--virtual-cards", self.refusal("devices", "--virtual-cards", "4x16"))
        self.assertIn("chiral", self.refusal("simulate", "--space-group", "P -1", "-o", "c"))
        self.assertIn("absent", self.refusal("inspect", "absent\nfile"))

    def test_bad_input_is_answered_in_one_line(self) -> None:
        self.simulate()
        self.assertIn("absent.pdb", self.refusal("mr", "c.mtz", "--model", "absent.pdb", "-o", "p"))
        self.assertEqual(self.read_json("p.json")["verdict"], "error")
        self.assertIn("swapped", self.refusal("mr", "c_search.pdb", "--model", "c.mtz", "-o", "p"))
        self.assertRegex(self.refusal("validate", *SEARCH, "-o", "p"), r"\bmr\b")

    def test_a_refused_command_replaces_an_earlier_result(self) -> None:
        self.simulate()
        self.sixfold("validate", "c.mtz", "--model", "c_placed.pdb", "-o", "p")
        self.refusal("mr", *SEARCH, "--transform", "int8:21", "-o", "p")
        self.assertEqual(self.read_json("p.json")["verdict"], "error")
        self.assertIn("--transform", self.read_json("p.json")["reason"])
        self.assertFalse((self.folder / "p_model.cif").exists())

    def test_a_refused_command_spares_its_inputs(self) -> None:
        for name, words in {
            "p.mtz": ("mr", "p.mtz", "--model", "m.pdb"),
            "p_model.cif": ("screen", "c.mtz", "--library", "."),
            "p_model.pdb": ("mr", "c.mtz", "--modle=p_model.pdb,copies=2"),
        }.items():
            (self.folder / name).write_text("precious")
            self.refusal(*words, "--depth", "deep", "-o", "p")
            self.assertEqual((self.folder / name).read_text(), "precious")
            (self.folder / name).unlink()


class Jobs(ProgramTest):
    def test_awkward_paths_work_in_any_locale(self) -> None:
        name = "données, pH=7/cristal n°1,b"
        self.simulate(prefix=name)
        words = ("mr", f"{name}.mtz", "--model", f"{name}_search.pdb,copies=1", "--try-space-groups", "none")
        self.sixfold(*words, "-o", "first run/é,1", LC_ALL="C")
        done = self.sixfold(*words, "-o", "second", "--quiet", LC_ALL="de_DE.UTF-8")
        self.assertRegex(done.stdout, "(?i)solved")
        self.assertEqual([line for line in done.stderr.splitlines() if not line.startswith("Warning")], [])
        self.assertEqual(self.read_json("first run/é,1.json"), self.read_json("second.json"))
        self.assertEqual(self.read_json("second.json")["copies"][0]["model"], "cristal n°1,b_search.pdb")

    def test_run_chooses_its_route(self) -> None:
        self.simulate()
        for model, route in (("c_placed.pdb", "rigid_body"), ("c_search.pdb", "mr")):
            done = self.sixfold("run", "c.mtz", "--model", model, "--refine", "none", "-o", "p")
            self.assertEqual(self.read_json("p.json")["route"], route)
            self.assertNotIn("\x1b", done.stderr)

    def test_json_is_all_that_is_printed(self) -> None:
        self.simulate()
        for code, words in ((0, ["c.mtz"]), (2, ["in/absent.mtz"]), (2, ["c.mtz", "--detph", "full"])):
            done = self.sixfold("validate", *words, "--model", "c_placed.pdb", "--json", "-o", "p", code=code)
            self.assertEqual(done.stdout, (self.folder / "p.json").read_text(encoding="utf-8"))
            self.assertEqual(self.read_json("p.json")["verdict"], "error" if code else "solved")

    def test_no_maps_leaves_out_only_the_maps(self) -> None:
        self.simulate()
        written = []
        for words in ([], ["--no-maps"]):
            self.sixfold("validate", "c.mtz", "--model", "c_placed.pdb", *words, "-o", "out/p")
            (self.folder / "out/p_run.json").write_text("")
            written.append({path.name: path.read_bytes() for path in (self.folder / "out").iterdir()})
        del written[0]["p_2fofc.ccp4"], written[0]["p_fofc.ccp4"]
        self.assertEqual(written[0], written[1])

    def test_an_unrelated_model_has_no_solution(self) -> None:
        self.simulate("--unrelated")
        self.sixfold("mr", *SEARCH, "--depth", "quick", "-o", "p", code=3)
        self.assertEqual(self.read_json("p.json")["verdict"], "no_solution")

    def test_screen_ranks_the_right_model_first(self) -> None:
        self.simulate()
        self.simulate("--seed=2", prefix="other")
        (self.folder / "library").mkdir()
        shutil.copy(self.folder / "c_search.pdb", self.folder / "library/right.pdb")
        shutil.copy(self.folder / "other_search.pdb", self.folder / "library/decoy.pdb")
        done = self.sixfold("screen", "c.mtz", "--library", "library", "-o", "p")
        self.assertLess(done.stdout.index("right"), done.stdout.index("decoy"))
        self.assertTrue((self.folder / "p_screen.tsv").read_text().splitlines()[1].startswith("1\tright"))

    def test_a_terminal_gets_a_bar(self) -> None:
        self.simulate()
        reader, writer = pty.openpty()
        command = (str(PROGRAM), "validate", "c.mtz", "--model", "c_placed.pdb", "-o", "p")
        shown = b""
        with subprocess.Popen(
            command, cwd=self.folder, stdout=writer, stderr=writer, env={"TERM": "xterm"}
        ) as job:
            os.close(writer)
            try:
                while chunk := os.read(reader, 4096):
                    shown += chunk
            except OSError:
                os.close(reader)
        self.assertEqual(job.returncode, 0, shown)
        self.assertRegex(shown, rb"\r\x1b\[K\[[#.]{20}\] +\d+%")

    def test_a_closed_pipe_does_not_cost_the_result(self) -> None:
        self.simulate()
        self.call("sh", "-c", '"$0" validate c.mtz --model c_placed.pdb -o p 2>&1 | true', PROGRAM)
        self.assertEqual(self.read_json("p.json")["verdict"], "solved")

    def test_a_file_size_limit_leaves_no_model(self) -> None:
        self.simulate()
        self.call(
            "sh", "-c", 'ulimit -f 20; "$0" validate c.mtz --model c_placed.pdb -o out/p', PROGRAM, code=5
        )
        self.assertEqual(self.read_json("out/p.json")["verdict"], "error")
        self.assertEqual([name for name in os.listdir(self.folder / "out") if "model" in name], [])


class Queries(ProgramTest):
    def test_devices_lists_virtual_cards(self) -> None:
        words = ("devices", "--device", "cpu", "--virtual-cards", "2GB,1GB")
        cards = json.loads(self.sixfold(*words, "--json").stdout)["cards"]
        self.assertEqual([card["total_bytes"] for card in cards], [2e9, 1e9])
        self.assertEqual([card["budget_bytes"] + card["resident_bytes"] for card in cards], [1.6e9, 0.8e9])
        self.assertIn("2.00", self.sixfold(*words).stdout)

    def test_a_gpu_that_is_demanded_is_not_replaced(self) -> None:
        self.simulate()
        done = self.sixfold("mr", *SEARCH, "--device", "gpu", "-o", "p", code=5, CUDA_VISIBLE_DEVICES="")
        self.assertEqual(self.read_json("p.json")["verdict"], "error")
        if not is_configured_with("SIXFOLD_CUDA"):
            self.assertRegex(done.stderr, "without CUDA|no CUDA")

    def test_plan_writes_nothing(self) -> None:
        self.simulate()
        plan = json.loads(
            self.sixfold("plan", *SEARCH, "--virtual-cards", "3x1GB", "--json", "-o", "out/p").stdout
        )
        self.assertEqual(len(plan["cards"]), 3)
        self.assertGreater(plan["gpu_bytes"], 0)
        self.assertFalse((self.folder / "out").exists())

    def test_inspect_sees_what_was_simulated(self) -> None:
        self.simulate("--component", "residues=12,nucleic-acid", "--cell", "50 40 45 90 101 90")
        data = json.loads(self.sixfold("inspect", "c.mtz", "--json").stdout)
        self.assertEqual(data["space_group"], "P 1 21 1")
        self.assertEqual(data["cell"], [50, 40, 45, 90, 101, 90])
        self.assertIn("12", self.sixfold("inspect", "c_search2.pdb").stdout)


class Interruption(ProgramTest):
    def test_a_signal_ends_a_search_and_leaves_no_file(self) -> None:
        self.simulate("--unrelated", "--residues=300", "--resolution=2")
        command = (
            str(PROGRAM),
            "mr",
            *SEARCH,
            "--depth",
            "full",
            "--device",
            "cpu",
            "--threads",
            "1",
            "-o",
            "out/p",
        )
        for ending in (signal.SIGINT, signal.SIGTERM):
            with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.PIPE, text=True) as job:
                assert job.stderr is not None
                job.stderr.readline()
                job.send_signal(ending)
                self.assertIn("interrupted", job.stderr.read())
            self.assertEqual(job.returncode, -ending)
            self.assertEqual(os.listdir(self.folder / "out"), [])


class Manual(ProgramTest):
    def test_every_option_is_in_the_man_page_and_in_the_docs(self) -> None:
        page = self.sixfold("manual").stdout.replace("\\-", "-")
        docs = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "docs").glob("*.md"))
        for command in COMMANDS:
            for option in re.findall(
                r"^ +(?:-\w, +)?(--[a-z-]+)", self.sixfold(command, "--help").stdout, re.M
            ):
                self.assertTrue(option == "--help" or option in page, f"{option} is not in the man page")
                self.assertTrue(option in docs, f"{command} {option} is not in the docs")


class Completions(ProgramTest):
    CASES = (
        ("val", ["validate"]),
        ("mr --dep", ["--depth"]),
        ("run c.mtz --device ", ["auto", "cpu", "gpu"]),
    )

    def check(self, shell: str, script: str) -> None:
        """The script is given the words of the line, or for fish the line, and prints what is offered."""
        program = shutil.which(shell)
        if program is None:
            self.skipTest(f"{shell} is not installed")
        (self.folder / "completions").write_text(self.sixfold("completions", shell).stdout)
        for line, expected in self.CASES:
            words = [f"sixfold {line}"] if shell == "fish" else [shell, "sixfold", *line.split(" ")]
            printed = self.call(
                program, "-c", script, *words, HOME=str(self.folder), PATH=f"{PROGRAM.parent}:{os.defpath}"
            )
            self.assertEqual([row.split("\t")[0] for row in printed.stdout.splitlines()], expected)

    def test_bash(self) -> None:
        self.check(
            "bash",
            'source completions; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1));'
            '_sixfold sixfold "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf "%s\\n" "${COMPREPLY[@]}"',
        )

    def test_zsh(self) -> None:
        self.check(
            "zsh",
            'words=("$@"); CURRENT=$#; compadd() { shift; print -l -- ${(M)@:#$words[CURRENT]*} };'
            "try() { source ./completions }; try",
        )

    def test_fish(self) -> None:
        self.check("fish", "source completions; complete --do-complete $argv[1]")


if __name__ == "__main__":
    unittest.main()
