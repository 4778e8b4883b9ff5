"""Writes what tests/released/ keeps of a release: pin_release.py PROGRAM FOLDER.

interface.json lists the names that PROGRAM shows. files.tar.xz holds, as PROGRAM wrote them:

    c*                a simulated crystal
    result/p*         a screen's result, which has every kind of output file
    refined/p*        a refined result
    dimple/           the same, in DIMPLE's layout
    refused/p*        the result of a command that could not be parsed
    jobs.csv, batch/  a killed batch: `done` is solved, `bad` failed, `cut` had begun, `left` is pending
    state/, served/   a stopped server: job 1 is done, 2 failed, 3 and 4 are queued, and 5 is cancelled
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

from interface import CPU, CRYSTAL, names_shown, output_of, serving

# The files record their paths.
WORK = Path("/tmp/sixfold-released")

MANIFEST = """id,command,data,model,options
done,mr,c.mtz,c_search.pdb,--refine standard
bad,run,absent.mtz,c_placed.pdb,
cut,mr,c.mtz,"c_search.pdb,copies=1",--depth quick
left,run,c.mtz,c_placed.pdb,
"""


def write_results(program: Path) -> None:
    output_of(WORK, program, "simulate", *CRYSTAL, "-o", "c")
    (WORK / "library").mkdir()
    shutil.copy(WORK / "c_search.pdb", WORK / "library")
    output_of(WORK, program, "screen", "c.mtz", "--library", "library", *CPU, "-o", "result/p")
    output_of(WORK, program, "run", "c.mtz", "--model", "c_placed.pdb", "--no-maps", *CPU, "-o", "refined/p")
    output_of(WORK, program, "dimple", "c.mtz", "c_placed.pdb", "dimple", *CPU)
    output_of(WORK, program, "run", "c.mtz", "--modle", "c_placed.pdb", "-o", "refused/p", code=2)


def write_half_a_batch(program: Path) -> None:
    (WORK / "jobs.csv").write_text(MANIFEST)
    command = [str(program), "batch", "jobs.csv", "-o", "batch", "--jobs", "1", *CPU]
    with subprocess.Popen(command, cwd=WORK) as batch:
        while not (WORK / "batch/cut").exists():
            time.sleep(0.001)
        batch.kill()
    assert sorted(path.name for path in WORK.glob("batch/*/*[!n].json")) == ["bad.json", "done.json"]


def write_queue(program: Path) -> None:
    placed = ["c.mtz", "--model", "c_placed.pdb", "-o"]
    searched = ["mr", "c.mtz", "--model", "c_search.pdb", "-o"]
    with serving(program, WORK) as server:
        server.ended(server.submit(*searched, "served/done", key="first"))
        server.ended(server.submit("validate", "absent.mtz", *placed[1:], "served/failed"))
        server.submit(*searched, "served/cut")
        server.submit("run", *placed, "served/queued", priority=-1)
        server.text(
            f"/v1/jobs/{server.submit('run', *placed, 'served/cancelled', priority=-2)}/cancel", "POST"
        )
        (WORK / "jobs.json").write_text(server.text("/v1/jobs"))
    assert sorted(path.name for path in WORK.glob("served/*[!n].json")) == ["done.json", "failed.json"]


def anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    return member.replace(mtime=0, uid=0, gid=0, uname="", gname="", deep=False)


def main(program: Path, kept: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (kept / "interface.json").write_text(json.dumps(names_shown(program, Path(folder)), indent=1) + "\n")
    WORK.mkdir()
    try:
        write_results(program)
        write_half_a_batch(program)
        write_queue(program)
        with tarfile.open(kept / "files.tar.xz", "w:xz") as archive:
            for path in sorted(WORK.iterdir()):
                archive.add(path, path.name, filter=anonymous)
    finally:
        shutil.rmtree(WORK)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
