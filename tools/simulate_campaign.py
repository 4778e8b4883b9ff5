#!/usr/bin/env python3
"""Simulate a soaking campaign, run it as a batch, and check that the crystals with a ligand rank first.

The apo model has one side chain in the wrong place, which leaves a blob in every crystal. The crystals differ
in cell, position, B, resolution, noise and waters. Structure factors are gemmi's.
"""

import argparse
import csv
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import gemmi
import numpy as np


@dataclass
class Campaign:
    data: list[Path]
    model: Path
    hits: set[str]
    ligand: gemmi.Position
    misfit: gemmi.Position  # where the side chain should be


def centre_of(atoms: list[gemmi.Atom]) -> gemmi.Position:
    return gemmi.Position(*np.mean([atom.pos.tolist() for atom in atoms], axis=0))


def misplace_side_chain(structure: gemmi.Structure, far_from: gemmi.Position) -> gemmi.Position:
    """Turns a large one about CA-CB, and returns where it was."""
    large = [residue for residue in structure[0][0] if len(residue) >= 10]
    residue = max(large, key=lambda one: structure.cell.find_nearest_image(one[-1].pos, far_from).dist())
    atoms = [atom for atom in residue if atom.name not in ("N", "CA", "C", "O", "CB")]
    was = centre_of(atoms)
    origin = np.array(residue["CB"][0].pos.tolist())
    axis = origin - residue["CA"][0].pos.tolist()
    axis /= np.linalg.norm(axis)
    cosine, sine = np.cos(np.radians(120)), np.sin(np.radians(120))
    for atom in atoms:
        arm = atom.pos.tolist() - origin
        turned = arm * cosine + np.cross(axis, arm) * sine + axis * (axis @ arm) * (1 - cosine)
        atom.pos = gemmi.Position(*(origin + turned))
    return was


def water_places(structure: gemmi.Structure, count: int, random: np.random.Generator) -> list[gemmi.Position]:
    neighbours = gemmi.NeighborSearch(structure[0], structure.cell, 5).populate()
    atoms = [site.atom for site in structure[0].all()]
    places: list[gemmi.Position] = []
    while len(places) < count:
        step = random.normal(size=3)
        place = atoms[random.integers(len(atoms))].pos + gemmi.Position(*(3 * step / np.linalg.norm(step)))
        is_apart = all(structure.cell.find_nearest_image(place, other).dist() > 3 for other in places)
        if is_apart and not neighbours.find_atoms(place, radius=2.7):
            places.append(place)
    return places


def one_crystal(
    truth: gemmi.Structure, waters: list[gemmi.Position], occupancy: float, random: np.random.Generator
) -> gemmi.Structure:
    crystal = truth.clone()
    a, b, c, *angles = truth.cell.parameters
    crystal.cell = gemmi.UnitCell(*(np.array([a, b, c]) * random.uniform(0.99, 1.01, 3)), *angles)
    chain = crystal[0][0]
    for place in waters:
        water, oxygen = gemmi.Residue(), gemmi.Atom()
        water.name, oxygen.name, oxygen.element = "HOH", "O", gemmi.Element("O")
        oxygen.pos, oxygen.b_iso, oxygen.occ = place, 30, random.uniform(0, 1)
        water.add_atom(oxygen)
        chain.add_residue(water)
    centre = truth[0].calculate_center_of_mass()
    shift = crystal.cell.orthogonalize(truth.cell.fractionalize(centre)) - centre
    shift += gemmi.Position(*random.normal(0, 0.1, 3))
    extra_b = random.uniform(0, 12)
    for site in crystal[0].all():
        site.atom.pos += shift + gemmi.Position(*random.normal(0, 0.04, 3))
        site.atom.b_iso += extra_b
        if site.residue.name == "LIG":
            site.atom.occ = occupancy
    crystal.setup_cell_images()
    return crystal


def write_data(crystal: gemmi.Structure, path: Path, random: np.random.Generator) -> None:
    d_min = random.uniform(1.9, 2.4)
    density = gemmi.DensityCalculatorX()
    density.d_min = d_min
    density.set_refmac_compatible_blur(crystal[0])
    density.set_grid_cell_and_spacegroup(crystal)
    density.put_model_density_on_grid(crystal[0])
    atoms = gemmi.transform_map_to_f_phi(density.grid).prepare_asu_data(d_min, unblur=density.blur)
    apo = crystal[0].clone()
    ligand = [residue.name for residue in apo[0]].index("LIG")
    occupancy = apo[0][ligand][0].occ
    del apo[0][ligand]
    s2 = atoms.make_1_d2_array()
    factors = atoms.value_array.copy()
    # Solvent fills the pocket whenever the ligand does not.
    for model, share in ((crystal[0], occupancy), (apo, 1 - occupancy)):
        gemmi.SolventMasker(gemmi.AtomicRadiiSet.Refmac).put_mask_on_float_grid(density.grid, model)
        mask = gemmi.transform_map_to_f_phi(density.grid).prepare_asu_data(d_min)
        factors += share * 0.35 * np.exp(-46 * s2 / 4) * mask.value_array
    intensity = np.abs(factors) ** 2
    sigma = random.uniform(0.2, 0.5) * intensity[s2 > 0.8 * s2.max()].mean() + 0.04 * intensity

    mtz = gemmi.Mtz(with_base=True)
    mtz.spacegroup = crystal.find_spacegroup()
    mtz.set_cell_for_all(crystal.cell)
    mtz.add_dataset("soak")
    mtz.add_column("IMEAN", "J")
    mtz.add_column("SIGIMEAN", "Q")
    mtz.set_data(np.column_stack([atoms.miller_array, random.normal(intensity, sigma), sigma]))
    mtz.write_to_file(str(path))


def simulate(program: Path, folder: Path, crystals: int, hits: int, residues: int, seed: int) -> Campaign:
    recipe = [f"--residues={residues}", f"--seed={seed}", "--resolution=2", "--ligand"]
    subprocess.run([program, "simulate", *recipe, "-o", folder / "seed/c"], check=True, capture_output=True)
    truth = gemmi.read_structure(str(folder / "seed/c_truth.pdb"))
    ligand = centre_of(list(truth[0][0][-1]))
    apo = truth.clone()
    del apo[0][0][-1]
    misfit = misplace_side_chain(apo, ligand)
    apo.write_pdb(str(folder / "apo.pdb"))

    random = np.random.default_rng(seed)
    waters = water_places(truth, residues // 5, random)
    data = [folder / f"x{number:04}.mtz" for number in range(1, crystals + 1)]
    bound = {data[i].stem for i in random.choice(crystals, hits, replace=False)}
    for path in data:
        write_data(one_crystal(truth, waters, 0.5 if path.stem in bound else 0, random), path, random)
    return Campaign(data, folder / "apo.pdb", bound, ligand, misfit)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("folder", type=Path)
    for name, usual in (("crystals", 60), ("hits", 5), ("residues", 60), ("seed", 1)):
        parser.add_argument(f"--{name}", type=int, default=usual)
    args, batch_options = parser.parse_known_args()
    campaign = simulate(args.program, args.folder, args.crystals, args.hits, args.residues, args.seed)
    words = ["--model", campaign.model, "--no-maps", "--quiet", *batch_options, "-o", args.folder / "out"]
    subprocess.run([args.program, "batch", *campaign.data, *words], check=True)
    with (args.folder / "out/campaign.csv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    for row in rows[: args.hits + 3]:
        print(row["rank"], row["id"], row["excess"], "ligand" if row["id"] in campaign.hits else "")
    return 0 if {row["id"] for row in rows[: args.hits]} == campaign.hits else 1


if __name__ == "__main__":
    sys.exit(main())
