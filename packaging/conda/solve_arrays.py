"""solve_arrays.py DATA.mtz MODEL RESULT.json: the installed package gives the program's answer."""

import json
import sys
from pathlib import Path

import gemmi

import sixfold

mtz = gemmi.read_mtz_file(sys.argv[1])
columns = {column.label: column.array for column in mtz.columns}
data = sixfold.Reflections(
    mtz.make_miller_array(),
    intensity=columns["IMEAN"],
    sigma=columns["SIGIMEAN"],
    free=columns["FreeR_flag"],
    cell=mtz.cell,
    space_group=mtz.spacegroup,
)
result = sixfold.solve(data, gemmi.read_structure(sys.argv[2]))
expected = json.loads(Path(sys.argv[3]).read_text(encoding="utf-8"))
assert result.verdict == "solved" and result.structure is not None, result
for key in ("verdict", "space_group", "llg", "tfz", "r_work", "r_free", "blobs", "shells"):
    assert result[key] == expected[key], key
for key in ("rotation", "translation"):
    assert [copy[key] for copy in result.copies] == [copy[key] for copy in expected["copies"]], key
print(result, "equals the program's")
