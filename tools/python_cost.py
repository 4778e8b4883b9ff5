#!/usr/bin/env python3
"""What a call from Python costs beside the same job in a batch, and whether memory grows with the calls.

    ./dev exec python tools/python_cost.py build/bin/sixfold [--data MTZ --model PLACED]

The job is a validation, of a small simulated crystal unless another is given. Batches and calls take turns,
and each figure is the median of the rounds. The exit code is 1 if a target is missed.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import sixfold

MOST_EXTRA_MS = 5
MOST_GROWTH_KB = 5  # For each call.


def milliseconds(work: Callable[..., object], *arguments: object) -> NDArray[np.float64]:
    """On the clock, and of CPU time."""

    def now() -> NDArray[np.float64]:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return np.array([time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime])

    start = now()
    work(*arguments)
    return 1e3 * (now() - start)


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


class Contest:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.forms: dict[str, tuple[Any, Any]] = {"paths": (options.data, options.model)}
        if not options.paths_only:
            import gemmi

            objects = gemmi.read_mtz_file(str(options.data)), gemmi.read_structure(str(options.model))
            self.forms["gemmi's objects"] = objects

    def batch(self, jobs: int) -> None:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        rows = [f"x{i}\t{self.options.data}\t{self.options.model}\n" for i in range(jobs)]
        (folder / "jobs.tsv").write_text("id\tdata\tmodel\n" + "".join(rows))
        # With a user's file in its place there is no campaign page, whose time is no part of a job.
        (folder / "out").mkdir()
        (folder / "out/campaign.csv").write_text("none\n")
        command = [self.options.program, "batch", folder / "jobs.tsv", "-o", folder / "out", "--jobs=1"]
        command += [
            "--command=validate",
            f"--device={self.options.device}",
            f"--threads={self.options.threads}",
        ]
        subprocess.run(command, check=True, capture_output=True)

    def calls(self, form: str) -> None:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        for i in range(self.options.jobs):
            sixfold.validate(*self.forms[form], folder / f"x{i}" / f"x{i}")

    def is_quick(self) -> bool:
        jobs = self.options.jobs
        sixfold.validate(*self.forms["paths"])
        rounds = []
        for _ in range(self.options.rounds):
            # The batch of one holds the start of the process and of its cards.
            batch = milliseconds(self.batch, jobs + 1) - milliseconds(self.batch, 1)
            rounds.append([batch, *(milliseconds(self.calls, form) for form in self.forms)])
        times = np.array(rounds) / jobs
        extra = np.median(times - times[:, :1], axis=0)
        print(f"{'ms for a job and its files':<30}{'clock':>8}{'extra':>8}{'CPU':>8}{'extra':>8}")
        names = ["In a batch", *(f"Python, with {form}" for form in self.forms)]
        for name, (clock, cpu), more in zip(names, np.median(times, axis=0), extra, strict=True):
            print(f"{name:<30}{clock:8.1f}{more[0]:+8.1f}{cpu:8.1f}{more[1]:+8.1f}")
        return bool(extra[:, 0].max() <= MOST_EXTRA_MS)

    def is_flat(self) -> bool:
        sizes = []
        data, model = list(self.forms.values())[-1]
        for _ in range(self.options.calls):
            result = sixfold.validate(data, model, progress=lambda step, done: None)
            assert result.maps and result.reflections and (self.options.paths_only or result.structure)
            sizes.append(resident_mb())
        tenth = len(sizes) // 10
        medians = [statistics.median(sizes[i * tenth : (i + 1) * tenth]) for i in range(10)]
        print(f"Resident MB in each tenth of {len(sizes)} calls:", *(f"{size:.1f}" for size in medians))
        # The first tenth fills the caches.
        growth_kb = 1e3 * (medians[-1] - medians[1]) / (8 * tenth)
        print(f"Growth: {growth_kb:.2f} kB a call")
        return growth_kb <= MOST_GROWTH_KB


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program")
    parser.add_argument("--data", type=os.path.abspath)
    parser.add_argument("--model", type=os.path.abspath)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=20, help="in each round")
    parser.add_argument("--rounds", type=int, default=7, help="0 to time nothing")
    parser.add_argument("--calls", type=int, default=1000, help="for the memory; 0 for none")
    parser.add_argument("--paths-only", action="store_true", help="where there is no gemmi")
    options = parser.parse_args()
    if bool(options.data) != bool(options.model) or 0 < options.calls < 10:
        parser.error("--data and --model go together, and --calls is 0 or at least 10")
    sixfold.configure(device=options.device, threads=options.threads)
    print("On", sixfold.cards()[0].name)
    with tempfile.TemporaryDirectory(prefix="sixfold-") as scratch:
        if not options.data:
            crystal = ["--residues=50", "--space-group=P 21", "--resolution=2.8", "-o", f"{scratch}/c"]
            subprocess.run([options.program, "simulate", *crystal], check=True, capture_output=True)
            options.data, options.model = f"{scratch}/c.mtz", f"{scratch}/c_placed.pdb"
        contest = Contest(options, Path(scratch))
        met = [options.rounds == 0 or contest.is_quick(), options.calls == 0 or contest.is_flat()]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
