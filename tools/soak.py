#!/usr/bin/env python3
"""Kills batches and servers at random moments, loads a server, and checks that no job is lost or changed.

Needs only the sixfold program and Python's standard library. Exits with 0 if every check holds, 1 if one
fails, and 77 if Slurm was asked for and there is no test cluster (see .ci/slurm.sh).
"""

from __future__ import annotations

import argparse
import http.client
import json
import os
import random
import re
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

TEST_CLUSTER = Path("/run/sixfold-slurm/slurm.conf")
SPACE_GROUPS = ["P 21 21 21", "P 1 21 1", "C 1 2 1", "P 41"]
PATIENCE_SECONDS = 600


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise SystemExit(f"FAILED: {complaint}")


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        require(time.monotonic() < deadline, "no progress")
        time.sleep(0.002)


def outputs(prefix: Path) -> dict[str, bytes]:
    """Everything in the prefix's folder, by suffix, but the one file that may differ between runs."""
    files = {path.name.removeprefix(prefix.name): path for path in prefix.parent.iterdir()}
    return {suffix: path.read_bytes() for suffix, path in files.items() if suffix != "_run.json"}


class Workshop:
    """Small crystals, what the single commands make of them, and the processes that were started."""

    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.program = str(options.program.resolve())
        self.hardware = ["--device", options.device]
        self.random = random.Random(options.seed)
        self.processes: list[subprocess.Popen[bytes]] = []
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            self.expected = list(pool.map(self.solve_singly, range(options.crystals)))

    def job(self, index: int) -> list[str]:
        crystal = index % self.options.crystals
        command, model = ("mr", "search") if crystal < self.options.searches else ("validate", "placed")
        return [command, f"in/c{crystal}.mtz", "--model", f"in/c{crystal}_{model}.pdb"]

    def solve_singly(self, crystal: int) -> dict[str, bytes]:
        recipe = ["--residues", "30", "--resolution", "3", "--space-group", SPACE_GROUPS[crystal % 4]]
        self.run("simulate", *recipe, "--seed", str(crystal + 1), "-o", f"in/c{crystal}")
        self.run(*self.job(crystal), *self.hardware, "-o", f"single/c{crystal}/c")
        return outputs(self.folder / f"single/c{crystal}/c")

    def run(self, *words: str) -> str:
        done = subprocess.run(
            [self.program, *words], cwd=self.folder, capture_output=True, text=True, check=False
        )
        require(
            done.returncode in (0, 3, 4), f"{' '.join(words)} gave {done.returncode}: {done.stderr[-2000:]}"
        )
        return done.stdout

    def start(self, log: str, *words: str) -> subprocess.Popen[bytes]:
        with (self.folder / log).open("wb") as file:
            command = [self.program, *words]
            process = subprocess.Popen(
                command, cwd=self.folder, stdout=file, stderr=file, start_new_session=True
            )
        self.processes.append(process)
        return process

    def clean_up(self) -> None:
        for process in self.processes:
            process.terminate()
            process.wait()


class Campaign:
    """Jobs that write under one folder, with a watch on those that have finished."""

    def __init__(self, shop: Workshop, name: str, count: int) -> None:
        self.shop = shop
        self.name = name
        self.prefixes = [shop.folder / name / f"j{index}" / f"j{index}" for index in range(count)]
        self.seen: dict[Path, tuple[int, int]] = {}
        self.kills = 0

    def manifest(self) -> str:
        jobs = (self.shop.job(index) for index in range(len(self.prefixes)))
        rows = [f"j{index}\t{job[0]}\t{job[1]}\t{job[3]}\n" for index, job in enumerate(jobs)]
        (self.shop.folder / "jobs.tsv").write_text("id\tcommand\tdata\tmodel\n" + "".join(rows))
        return "jobs.tsv"

    def finished(self) -> int:
        for prefix in self.prefixes:
            if prefix not in self.seen:
                with suppress(FileNotFoundError):
                    self.seen[prefix] = self.identity(prefix)
        return len(self.seen)

    @staticmethod
    def identity(prefix: Path) -> tuple[int, int]:
        status = prefix.with_suffix(".json").stat()
        return status.st_ino, status.st_mtime_ns

    def kill_at_random(self, process: subprocess.Popen[bytes], kills_left: int, available: int) -> None:
        """Mostly in mid-run, and sometimes as it starts; the process alone, or its worker with it."""
        chance = self.shop.random
        if chance.random() < 0.8:
            share = (len(self.prefixes) - self.finished()) / (kills_left + 2)
            target = min(self.finished() + 1 + int(chance.uniform(0, share)), available)
            wait_until(lambda: self.finished() >= target or process.poll() is not None)
        # However fast the jobs are, the delay must not use them up.
        moment, most = time.monotonic() + chance.uniform(0, 0.05), self.finished() + 2
        wait_until(lambda: time.monotonic() > moment or self.finished() >= most)
        if process.poll() is None:
            chance.choice([os.kill, os.killpg])(process.pid, signal.SIGKILL)
        process.wait()
        self.kills += self.finished() < len(self.prefixes)

    def verify(self, kills: int, what: str) -> None:
        require(self.finished() == len(self.prefixes), f"{self.name}: a job was lost")
        for index, prefix in enumerate(self.prefixes):
            require(self.identity(prefix) == self.seen[prefix], f"{prefix} had finished, and was run again")
            found, expected = outputs(prefix), self.shop.expected[index % len(self.shop.expected)]
            different = sorted(name for name in {*found, *expected} if found.get(name) != expected.get(name))
            require(not different, f"{prefix} differs from the single command in {different}")
        require(
            self.kills == kills, f"{self.name}: the jobs ran out after {self.kills} kills; give more jobs"
        )
        print(f"{self.name}: {len(self.prefixes)} jobs, {what}; none lost, none repeated, all bytes equal")

    def verify_summary(self) -> None:
        rows = (self.shop.folder / self.name / "summary.tsv").read_text().splitlines()[1:]
        verdicts = [
            [prefix.name, json.loads(prefix.with_suffix(".json").read_text())["verdict"]]
            for prefix in self.prefixes
        ]
        require([row.split("\t")[:2] for row in rows] == verdicts, f"{self.name}: the summary is wrong")


class Server:
    """A server on a free loopback port, with the workshop's folder as its root."""

    def __init__(self, shop: Workshop, state: str, *words: str) -> None:
        self.log = shop.folder / f"{state}.log"
        self.process = shop.start(
            self.log.name, "serve", "--state", state, "--tcp", "0", *shop.hardware, *words
        )
        wait_until(lambda: "listening on /" in self.log.read_text() or self.process.poll() is not None)
        port = re.search(r"http://127\.0\.0\.1:(\d+)", self.log.read_text())
        if port is None:
            raise SystemExit(f"FAILED: the server did not start: {self.log.read_text()}")
        self.port = int(port[1])
        self.token = (shop.folder / state / "token").read_text().strip()

    def ask(self, path: str, body: object = None, with_token: bool = True) -> tuple[int, Any]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        try:
            headers = {"Authorization": f"Bearer {self.token}"} if with_token else {}
            connection.request(
                "POST" if body else "GET", path, json.dumps(body).encode() if body else None, headers
            )
            response = connection.getresponse()
            return response.status, json.load(response)
        finally:
            connection.close()

    def submit(self, campaign: Campaign, index: int) -> int:
        words = [*campaign.shop.job(index), "-o", str(campaign.prefixes[index])]
        status, job = self.ask("/v1/jobs", {"arguments": words, "key": str(index)})
        require(status in (200, 201), f"job {index} was refused: {job}")
        return int(job["id"])

    def wait_for(self, job_id: int) -> None:
        while (job := self.ask(f"/v1/jobs/{job_id}?wait=30")[1]).get("state") in ("queued", "running"):
            time.sleep(0.01)
        require(job.get("state") == "done", f"job {job_id} was acknowledged, and is now {job}")

    def stop(self) -> None:
        self.process.terminate()
        require(self.process.wait() == 0, "the server did not stop cleanly")


def soak_batch(shop: Workshop) -> None:
    campaign = Campaign(shop, "batch", shop.options.jobs)
    words = [
        "batch",
        campaign.manifest(),
        "-o",
        "batch",
        "--jobs",
        str(shop.options.side_by_side),
        *shop.hardware,
    ]
    for kills_left in range(shop.options.kills, 0, -1):
        campaign.kill_at_random(shop.start("batch.log", *words), kills_left, shop.options.jobs)
    shop.run(*words)
    campaign.verify(shop.options.kills, f"{campaign.kills} kills")
    campaign.verify_summary()


def soak_server(shop: Workshop) -> None:
    count = shop.options.jobs
    campaign = Campaign(shop, "server", count)
    acknowledged: list[int] = []

    def submit_until_killed(server: Server, total: int) -> None:
        with suppress(OSError, http.client.HTTPException):
            while len(acknowledged) < total:
                acknowledged.append(server.submit(campaign, len(acknowledged)))

    for kills_left in range(shop.options.kills, -1, -1):
        server = Server(shop, "state", "--jobs", str(shop.options.side_by_side))
        # Each life of the server gets new jobs, so that kills also fall among submissions.
        total = count - kills_left * count // (shop.options.kills + 1)
        client = threading.Thread(target=submit_until_killed, args=(server, total))
        client.start()
        if kills_left > 0:
            campaign.kill_at_random(server.process, kills_left, total)
        client.join()
    for job_id in acknowledged:
        server.wait_for(job_id)
    listed = json.loads(shop.run("jobs", "--server", "state", "--limit", str(count + 1), "--json"))["jobs"]
    require(
        sorted(job["id"] for job in listed) == acknowledged, "the server's jobs are not those it acknowledged"
    )
    shop.run("submit", "--server", "state", "--wait", *shop.job(0), "-o", "submitted/j")
    require(
        outputs(shop.folder / "submitted/j") == shop.expected[0],
        "submit --wait differs from the single command",
    )
    server.stop()
    campaign.verify(shop.options.kills, f"{campaign.kills} kills")


def soak_slurm(shop: Workshop) -> None:
    campaign = Campaign(shop, "slurm", shop.options.jobs)
    per_task = 20
    words = [
        "batch",
        campaign.manifest(),
        "-o",
        "slurm",
        "--slurm",
        "--jobs-per-task",
        str(per_task),
        "--jobs",
        "1",
    ]
    words += [*shop.hardware, "--", "--nice=100", "--comment", "[a soak]"]
    log = shop.folder / "slurm.log"
    process = shop.start(log.name, *words)
    wait_until(
        lambda: campaign.finished() > 0 and "submitted array" in log.read_text() or process.poll() is not None
    )
    array = re.findall(r"submitted array (\d+)", log.read_text())
    require(array, log.read_text())
    task = campaign.prefixes.index(next(iter(campaign.seen))) // per_task
    subprocess.run(["scancel", f"{array[0]}_{task}"], check=True)
    process.kill()
    process.wait()
    process = shop.start(log.name, *words)
    while process.poll() is None:
        campaign.finished()
        time.sleep(0.05)
    require("submitted array" in log.read_text(), f"nothing was submitted again: {log.read_text()[-2000:]}")
    campaign.verify(0, "a task cancelled in mid-run and the command killed")
    campaign.verify_summary()


def host_megabytes(server: int) -> float:
    """Resident in the server and its worker."""
    total = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = path.read_text().rpartition(")")[2].split()
            total += int(fields[21]) if server in (int(path.parent.name), int(fields[1])) else 0
    return total * os.sysconf("SC_PAGE_SIZE") / 1e6


def device_megabytes() -> float:
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return sum(map(float, subprocess.check_output(query, text=True).split())) * 2**20 / 1e6


def require_flat(name: str, samples: list[tuple[int, float]], count: int) -> None:
    """Jobs in flight make memory jump, so this compares peaks: from 10% to 30% of the run, and after 70%."""
    tenths = [[size for done, size in samples if done * 10 // count == tenth] for tenth in range(10)]
    print(
        f"  {name} MB, median in each tenth:", *(f"{statistics.median(t):.0f}" if t else "-" for t in tenths)
    )
    if count < 1000:
        return  # The first hundred jobs are warming up.
    early = [size for tenth in tenths[1:3] for size in tenth]
    late = [size for tenth in tenths[7:] for size in tenth]
    require(early and late, f"too few samples of {name} memory")
    require(max(late) <= 1.1 * max(early), f"{name} memory grew from {max(early):.0f} to {max(late):.0f} MB")


def check_refusals(shop: Workshop, server: Server) -> None:
    job = {"arguments": [*shop.job(0), "-o", "refused/j"]}
    outside = {"arguments": [*shop.job(0), "-o", "../outside/j"]}
    statuses = [server.ask("/v1/jobs", job, with_token=False)[0], server.ask("/v1/jobs", outside)[0]]
    statuses.append(server.ask("/v1/jobs", {**job, "key": "x" * 70000})[0])
    require(statuses == [401, 403, 413], f"no token, a path outside and a large body got {statuses}")
    print("  no token, a path outside the roots and an oversized body: refused")


def soak_load(shop: Workshop) -> None:
    count, clients = shop.options.load_jobs, shop.options.clients
    campaign = Campaign(shop, "load", count)
    server = Server(shop, "load-state")
    meters: dict[str, Callable[[], float]] = {"host": lambda: host_megabytes(server.process.pid)}
    if shop.options.device != "cpu" and shutil.which("nvidia-smi"):
        meters["device"] = device_megabytes
    samples: dict[str, list[tuple[int, float]]] = {name: [] for name in meters}
    began = time.monotonic()
    with ThreadPoolExecutor(clients) as pool:
        futures = [
            pool.submit(lambda index: server.wait_for(server.submit(campaign, index)), i)
            for i in range(count)
        ]
        while (done := sum(future.done() for future in futures)) < count:
            for name, meter in meters.items():
                samples[name].append((done, meter()))
            time.sleep(0.05)
    rate = count / (time.monotonic() - began)
    for future in futures:
        future.result()
    campaign.verify(0, f"{clients} clients, {rate:.1f} jobs a second")
    check_refusals(shop, server)
    server.stop()
    for name, series in samples.items():
        require_flat(name, series, count)


PARTS = {"batch": soak_batch, "server": soak_server, "load": soak_load, "slurm": soak_slurm}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("program", type=Path, help="the sixfold program")
    parser.add_argument(
        "--parts", nargs="+", choices=list(PARTS), default=["batch", "server", "load"], help="to run"
    )
    parser.add_argument("--device", default="auto", help="auto, cpu or gpu")
    for name, default, meaning in [
        ("--jobs", 200, "in each part but load"),
        ("--kills", 20, "of the batch, and of the server"),
        ("--side-by-side", 4, "jobs running when a kill falls"),
        ("--load-jobs", 1000, "in the load part"),
        ("--clients", 50, "in the load part"),
        ("--crystals", 20, "different ones, which the jobs take in turn"),
        ("--searches", 1, "how many of the crystals are solved by mr, not validate"),
        ("--seed", 1, "for the moments of the kills"),
    ]:
        parser.add_argument(name, type=int, default=default, help=meaning)
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    if "slurm" in options.parts:
        if not TEST_CLUSTER.exists():
            print("skipped: no test cluster; .ci/slurm.sh starts one")
            return 77
        os.environ["SLURM_CONF"] = str(TEST_CLUSTER)
    with tempfile.TemporaryDirectory(prefix="sixfold-soak-") as scratch:
        root = Path(scratch) / "root"
        root.mkdir()
        shop = Workshop(options, root)
        try:
            for part in options.parts:
                began = time.monotonic()
                PARTS[part](shop)
                print(f"  {time.monotonic() - began:.0f} s", flush=True)
        finally:
            shop.clean_up()
    return 0


if __name__ == "__main__":
    sys.exit(main())
