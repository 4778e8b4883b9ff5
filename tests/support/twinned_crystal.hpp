// Crystals that tell twinning from what resembles it.
#pragma once

#include <gemmi/calculate.hpp>
#include <gemmi/modify.hpp>

#include "sixfold/core/random.hpp"
#include "sixfold/crystal/symmetry.hpp"
#include "sixfold/simulate/simulate.hpp"

namespace sixfold::test {

inline void shake(gemmi::Structure& structure, double rms, std::uint64_t seed) {
  Random random(seed);
  for (const gemmi::CRA site : structure.models[0].all())
    site.atom->pos +=
        gemmi::Position(random.normal(), random.normal(), random.normal()) * (rms / std::sqrt(3));
}

/// The same atoms in a subgroup with the same cell and origin. The copies that it adds are turned by
/// `turn_deg`.
inline gemmi::Structure in_subgroup(gemmi::Structure structure, const char* name, double turn_deg = 0) {
  const gemmi::SpaceGroup& subgroup = *gemmi::find_spacegroup_by_name(name);
  gemmi::GroupOps covered = subgroup.operations();
  const gemmi::Model first = structure.models[0];
  gemmi::Vec3 centre;
  for (const gemmi::const_CRA site : first.all()) centre += site.atom->pos / gemmi::count_atom_sites(first);
  const double cosine = std::cos(gemmi::rad(turn_deg)), sine = std::sin(gemmi::rad(turn_deg));
  const gemmi::Mat33 turn(cosine, 0, sine, 0, 1, 0, -sine, 0, cosine);
  for (const gemmi::Op& op : structure.find_spacegroup()->operations().sym_ops) {
    if (covered.find_by_rotation(op.rot) != nullptr) continue;
    for (const gemmi::Op& own : subgroup.operations().sym_ops) covered.sym_ops.push_back(own * op);
    gemmi::Model copy = first;
    gemmi::transform_pos_and_adp(
        copy, structure.cell.op_as_transform(op).combine({turn, centre - turn.multiply(centre)}));
    for (gemmi::Chain& chain : copy.chains) {
      chain.name = static_cast<char>('A' + structure.models[0].chains.size());
      structure.models[0].chains.push_back(chain);
    }
  }
  structure.spacegroup_hm = subgroup.pdb_name();
  structure.setup_cell_images();
  return structure;
}

/// A crystal in `subgroup` whose NCS lies `turn_deg` from the other axes of the recipe's group, and whose
/// copies differ by `difference` Å. The recipe's twinning is the subgroup's.
inline SimulatedCrystal with_ncs_near_axes(const SimulationRecipe& recipe, const char* subgroup,
                                           double turn_deg, double difference) {
  SimulationRecipe whole = recipe;
  whole.twin_fraction = 0;
  whole.twin_laws = {};
  SimulatedCrystal crystal = simulate_crystal(whole);
  *crystal.structure = in_subgroup(*crystal.structure, subgroup, turn_deg);
  *crystal.placed_model = in_subgroup(*crystal.placed_model, subgroup, turn_deg);
  shake(*crystal.structure, difference / std::sqrt(2), recipe.seed);
  crystal.data = diffract(crystal, recipe);
  return crystal;
}

}  // namespace sixfold::test
