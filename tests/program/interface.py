"""The names that a build of the program shows to its users, found by running it."""

import configparser
import http.client
import json
import re
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

# Small, and with a blob and an anomalous peak, so that no list in the result is empty.
CRYSTAL = ["--residues=30", "--space-group=P 21", "--resolution=2.8", "--ligand", "--anomalous"]
CPU = ["--device", "cpu", "--threads", "2"]


def output_of(folder: Path, *command: str | Path, code: int = 0) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)
    if done.returncode != code:
        raise AssertionError(f"{command} gave {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


class Server:
    """A client of the server that `serving` started."""

    def __init__(self, state: Path) -> None:
        self.socket = state / "socket"

    def text(self, path: str, method: str = "GET", body: object = None) -> str:
        connection = http.client.HTTPConnection("localhost")
        with socket.socket(socket.AF_UNIX) as connection.sock:
            connection.sock.connect(str(self.socket))
            connection.request(method, path, json.dumps(body) if body else None)
            answer = connection.getresponse()
            text = answer.read().decode()
        if answer.status not in (200, 201):
            raise AssertionError(f"{method} {path} gave {answer.status}: {text}")
        return text

    def json(self, path: str, method: str = "GET", body: object = None) -> dict[str, Any]:
        return dict(json.loads(self.text(path, method, body)))

    def submit(self, *arguments: str, **members: object) -> int:
        return int(self.json("/v1/jobs", "POST", {"arguments": arguments, **members})["id"])

    def ended(self, job: int) -> dict[str, Any]:
        while (record := self.json(f"/v1/jobs/{job}?wait=60"))["state"] in ("queued", "running"):
            pass
        return record


@contextmanager
def serving(program: Path, folder: Path) -> Iterator[Server]:
    """Serves `folder`, with its state in folder/state, one job at a time. Stops without draining."""
    server = Server(folder / "state")
    command = [str(program), "serve", "--state", "state", "--jobs", "1", "--drain", "0", *CPU]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            while True:
                try:
                    server.text("/health")
                    break
                except OSError:
                    if process.poll() is not None:
                        raise
                    time.sleep(0.05)
            yield server
        finally:
            process.terminate()


def key_paths(value: object, above: str = "") -> set[str]:
    """Like "copies.llg"; lists are passed through."""
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, above)}
    if isinstance(value, dict):
        below = (key_paths(item, f"{above}{key}.") for key, item in value.items())
        return {above + key for key in value}.union(*below)
    return set()


def mtz_columns(path: Path) -> set[str]:
    """Each label, with its type."""
    columns = re.findall(rb"COLUMN (\S+) +(\w) ", path.read_bytes())
    return {f"{label.decode()} {kind.decode()}" for label, kind in columns}


def command_names(program: Path, folder: Path) -> dict[str, set[str]]:
    """Each option, and as "--depth=quick" each of its choices."""
    overview = output_of(folder, program, "--help")
    commands = re.findall(r"^  ([a-z]+) {2,}\S", overview, re.MULTILINE)
    names = {"commands": set(commands)}
    # Queued Slurm scripts call slurm-task, which the help does not list.
    for command in ["", *commands, "slurm-task"]:
        text = output_of(folder, program, command, "--help") if command else overview
        found = names[f"options of {command or 'sixfold'}"] = set()
        for short, long, value in re.findall(r"^ {1,10}(?:(-\w), +)?(--[\w-]+) ?(\S*)", text, re.MULTILINE):
            found |= {short, long} - {""}
            found |= {f"{long}={choice}" for choice in value.split("|") if "|" in value and choice.isalpha()}
    return names


def job_names(program: Path, folder: Path) -> dict[str, set[str]]:
    def keys(*words: str) -> set[str]:
        return key_paths(json.loads(output_of(folder, program, *words, "--json")))

    job = ["c.mtz", "--model", "c_search.pdb,copies=1,identity=0.9,rms=0.5", *CPU]
    output_of(folder, program, "mr", *job, "-o", "mr/p")
    output_of(folder, program, "validate", "c.mtz", "--model", "c_placed.pdb", *CPU, "-o", "validate/p")
    (folder / "library").mkdir()
    (folder / "library/m.pdb").write_bytes((folder / "c_search.pdb").read_bytes())
    output_of(folder, program, "screen", "c.mtz", "--library", "library", *CPU, "-o", "screen/p")
    names = {
        "keys of plan": keys("plan", *job),
        "keys of devices": keys("devices", *CPU),
        "columns of a screen": set((folder / "screen/p_screen.tsv").read_text().splitlines()[0].split("\t")),
    }
    for name in ("c.mtz", "c_placed.pdb", "c.fasta"):
        names[f"keys of inspect {name}"] = keys("inspect", name)
    for command in ("mr", "validate"):
        names[f"files of {command}"] = {path.name for path in (folder / command).iterdir()}
        for name in ("p.json", "p_run.json"):
            names[f"keys of {command}'s {name}"] = key_paths(
                json.loads((folder / command / name).read_bytes())
            )
        contents = output_of(folder, "h5dump", "--contents=1", f"{command}/p.h5")
        names[f"HDF5 paths of {command}"] = set(re.findall(r" (/\S*)", contents))
    names["MTZ columns"] = mtz_columns(folder / "mr/p.mtz")
    return names


def hinge_names(program: Path, folder: Path) -> dict[str, set[str]]:
    """Only a model that bends is refined in parts."""
    output_of(folder, program, "simulate", "--residues=140", "--space-group=P 21", "--hinge=12", "-o", "bent")
    output_of(folder, program, "run", "bent.mtz", "--model", "bent_search.pdb", *CPU, "-o", "hinge/p")
    return {"keys of a hinged copy": key_paths(json.loads((folder / "hinge/p.json").read_bytes())["copies"])}


def refinement_names(program: Path, folder: Path) -> dict[str, set[str]]:
    """Poor models, so that the placement is put to the proof."""
    for name, error in (("poor", 1.2), ("poorer", 1.4)):
        words = ["--residues=60", "--space-group=P 21", "--resolution=2.8", f"--model-error={error}"]
        output_of(folder, program, "simulate", *words, "-o", name)
    job = ["poor.mtz", "--model", "poor_search.pdb,or=poorer_search.pdb", "--sequence", "poor.fasta"]
    output_of(folder, program, "run", *job, "--depth", "quick", *CPU, "-o", "run/p")
    return {
        "files of run": {path.name for path in (folder / "run").iterdir()},
        "keys of run's p.json": key_paths(json.loads((folder / "run/p.json").read_bytes())),
        "MTZ columns when refined": mtz_columns(folder / "run/p_refined.mtz"),
    }


def dimple_names(program: Path, folder: Path) -> dict[str, set[str]]:
    output_of(folder, program, "dimple", "c.mtz", "c_placed.pdb", "dimple", "-f", "png", "--anode", *CPU)
    log = configparser.RawConfigParser()
    log.read(folder / "dimple/dimple.log")
    return {
        "files of dimple": {path.name for path in (folder / "dimple").iterdir()},
        "keys of dimple.log": {f"{section}: {key}" for section in log for key in log[section]},
        "MTZ columns of dimple": mtz_columns(folder / "dimple/final.mtz"),
    }


def batch_names(program: Path, folder: Path) -> dict[str, set[str]]:
    # The route shows that the command column was read, and the sequence that the options were.
    (folder / "columns.csv").write_text(
        "id,command,data,model,options\na,mr,c.mtz,c_placed.pdb,--sequence c.fasta\n"
    )
    output_of(folder, program, "batch", "columns.csv", "-o", "batch", *CPU)
    result = json.loads((folder / "batch/a/a.json").read_bytes())
    roles = {entry["role"] for entry in result["inputs"]}
    read = {"id": True, "command": result["route"] == "mr", "options": "sequence" in roles}
    return {
        "manifest columns": {column for column, seen in read.items() if seen} | (roles & {"data", "model"}),
        "summary columns": set((folder / "batch/summary.tsv").read_text().splitlines()[0].split("\t")),
        "files of a batch": {path.name for path in (folder / "batch").iterdir()},
    }


def campaign_names(program: Path, folder: Path) -> dict[str, set[str]]:
    (folder / "second.mtz").write_bytes((folder / "c.mtz").read_bytes())
    output_of(folder, program, "batch", "c.mtz", "second.mtz", "--model", "c_placed.pdb", "-o", "soaks", *CPU)
    return {
        "files of a campaign": {path.name for path in (folder / "soaks").iterdir()},
        "campaign columns": set((folder / "soaks/campaign.csv").read_text().splitlines()[0].split(",")),
    }


def server_names(program: Path, folder: Path) -> dict[str, set[str]]:
    with serving(program, folder) as server:
        words = ["validate", "c.mtz", "--model", "c_placed.pdb", "-o"]
        job = server.submit(*words, "served/a", folder=str(folder), priority=1, key="k")
        record = server.ended(job)
        paths = server.json("/openapi.json")["paths"]
        routes = {f"{verb.upper()} {path}" for path in paths for verb in paths[path] if verb != "parameters"}
        for route in routes:
            if route.startswith("GET "):
                server.text(route[4:].replace("{id}", str(job)))
        server.submit("mr", "c.mtz", "--model", "c_search.pdb", "-o", "served/slow")
        server.text(f"/v1/jobs/{server.submit(*words, 'served/b')}/cancel", "POST")
        listed = output_of(folder, program, "jobs", "--server", server.socket, "--json")
        return {
            "routes": routes,
            "keys of a served job": key_paths(record),
            "keys of the list of jobs": key_paths(server.json("/v1/jobs?state=done&before=9&limit=1")),
            "keys of jobs": key_paths(json.loads(listed)),
            "keys of health": key_paths(server.json("/health")),
            "metrics": set(re.findall(r"^# TYPE (.+)$", server.text("/metrics"), re.MULTILINE)),
        }


def names_shown(program: Path, folder: Path) -> dict[str, list[str]]:
    """Works in `folder`, which must be empty."""
    output_of(folder, program, "simulate", *CRYSTAL, "-o", "c")
    names = {"files of simulate": {path.name for path in folder.iterdir()}}
    for find in (
        command_names,
        job_names,
        hinge_names,
        refinement_names,
        dimple_names,
        batch_names,
        campaign_names,
        server_names,
    ):
        names |= find(program, folder)
    return {kind: sorted(found) for kind, found in names.items()}
