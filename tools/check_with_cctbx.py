#!/usr/bin/env python3
"""Check a job's R factors and 2mFo-DFc coefficients against cctbx.

usage: check_with_cctbx.py PREFIX [PREFIX ...]

Needs a Python with cctbx (conda-forge's cctbx-base). cctbx is given only the
written model and the written amplitudes and free flags; it makes its own solvent
mask, scales and weights. It also reads the job's other reflection and map files.
A twin's R factors are the twinned ones, with cctbx's own fraction for the same law;
its maps are not compared. PREFIX_refined names the refined model.
Prints a row for each job, and exits with 1 if any of them disagrees.
"""

# cctbx lives in an environment of its own.
# mypy: disable-error-code="import-not-found"

import argparse
import json
import sys
from dataclasses import dataclass
from pathlib import Path

import iotbx.mtz
import iotbx.pdb
import mmtbx.f_model
import mmtbx.utils
from cctbx import miller
from iotbx import mrcfile
from iotbx.shelx import hklf

R_TOLERANCE = 0.015
TWINNED_R_TOLERANCE = 0.01
FRACTION_TOLERANCE = 0.03
LEAST_CORRELATION = 0.97


@dataclass
class Comparison:
    r_work: float
    cctbx_r_work: float
    r_free: float
    cctbx_r_free: float
    correlation: float

    def agrees(self) -> bool:
        return (
            abs(self.r_work - self.cctbx_r_work) <= R_TOLERANCE
            and abs(self.r_free - self.cctbx_r_free) <= R_TOLERANCE
            and self.correlation > LEAST_CORRELATION
        )


@dataclass
class TwinComparison:
    r_work: float
    cctbx_r_work: float
    r_free: float
    cctbx_r_free: float
    fraction: float
    cctbx_fraction: float

    def agrees(self) -> bool:
        return (
            abs(self.r_work - self.cctbx_r_work) <= TWINNED_R_TOLERANCE
            and abs(self.r_free - self.cctbx_r_free) <= TWINNED_R_TOLERANCE
            and abs(self.fraction - self.cctbx_fraction) <= FRACTION_TOLERANCE
        )


def read_columns(prefix: str) -> dict[str, miller.array]:
    """The MTZ file's arrays, by the label of each one's first column."""
    arrays = iotbx.mtz.object(f"{prefix}.mtz").as_miller_arrays()
    return {array.info().labels[0]: array for array in arrays}


def read_other_files(prefix: str, f_obs: miller.array) -> None:
    """Raises ValueError unless they describe the crystal of the MTZ file."""
    if hklf.reader(file_name=f"{prefix}.hkl").indices().size() != f_obs.size():
        raise ValueError(f"{prefix}.hkl and {prefix}.mtz differ in their reflections")
    for name in (f"{prefix}_2fofc.ccp4", f"{prefix}_fofc.ccp4"):
        symmetry = mrcfile.map_reader(file_name=name).unit_cell_crystal_symmetry()
        if not symmetry.is_similar_symmetry(f_obs):
            raise ValueError(f"{name} and {prefix}.mtz differ in their symmetry")


def compare(prefix: str) -> Comparison | TwinComparison:
    job = prefix.removesuffix("_refined")
    result = json.loads(Path(f"{job}.json").read_text(encoding="utf-8"))
    columns = read_columns(prefix)
    read_other_files(job, columns["F"])
    f_obs, flags = columns["F"].common_sets(columns["FreeR_flag"])
    if job != prefix:
        result = result["refined"]
    model_file = f"{job}_model.cif" if job == prefix else f"{prefix}.cif"
    model = iotbx.pdb.input(file_name=model_file).xray_structure_simple()
    if twin := result.get("twin"):
        twinned = mmtbx.utils.fmodel_manager(
            f_obs=f_obs,
            r_free_flags=flags.array(data=flags.data() == 0),
            xray_structure=model,
            twin_law=twin["law"],
        )
        twinned.update_all_scales(remove_outliers=False, log=None)
        return TwinComparison(
            twin["r_work"],
            twinned.r_work(),
            twin["r_free"],
            twinned.r_free(),
            twin["fraction"],
            twinned.twin_fraction,
        )
    fmodel = mmtbx.f_model.manager(
        f_obs=f_obs,
        r_free_flags=flags.array(data=flags.data() == 0),
        xray_structure=model,
    )
    fmodel.update_all_scales(remove_outliers=False, log=None)
    theirs = fmodel.electron_density_map().map_coefficients(
        map_type="2mFo-DFc", fill_missing=False, isotropize=False
    )
    ours, theirs = columns["FWT"].common_sets(theirs)
    return Comparison(
        result["r_work"],
        fmodel.r_work(),
        result["r_free"],
        fmodel.r_free(),
        ours.map_correlation(theirs),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prefixes", metavar="PREFIX", nargs="+")
    prefixes = parser.parse_args().prefixes
    print("prefix\tr_work\tcctbx\tr_free\tcctbx\tcorrelation, or fractions\tagrees")
    all_agree = True
    for prefix in prefixes:
        found = compare(prefix)
        all_agree = all_agree and found.agrees()
        figures = "\t".join(f"{value:.4f}" for value in vars(found).values())
        print(f"{prefix}\t{figures}\t{'yes' if found.agrees() else 'NO'}", flush=True)
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
