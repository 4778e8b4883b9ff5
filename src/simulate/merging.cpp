#include "merging.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <gemmi/calculate.hpp>
#include <gemmi/polyheur.hpp>

#include "chains.hpp"
#include "monomers.hpp"
#include "sixfold/core/errors.hpp"
#include "sixfold/crystal/symmetry.hpp"

namespace sixfold::simulation {
namespace {

bool may_be(const PointGroupSetting& setting, const gemmi::SpaceGroup& group) {
  return std::ranges::count(candidate_space_groups(*setting.group, SpaceGroupChoice::All), &group) > 0;
}

[[noreturn]] void refuse_pair(const gemmi::SpaceGroup& low, const gemmi::SpaceGroup& high) {
  throw InputError(
      fmt::format("simulation: {} is no subgroup of {} on the same lattice; give --merge-in a group of "
                  "another point group, in its standard setting",
                  low.xhm(), high.xhm()));
}

/// Half of its mean square is a turn about the chain's centre, and half a shift.
gemmi::Transform small_move(const gemmi::Chain& chain, double rms, Random& random) {
  const gemmi::Vec3 centre = gemmi::calculate_center_of_mass(chain).get();
  const gemmi::Vec3 axis = random_direction(random);
  double lever_sq = 0;
  double atoms = 0;
  for (const gemmi::Residue& residue : chain.residues) {
    for (const gemmi::Atom& atom : residue.atoms) {
      lever_sq += axis.cross(gemmi::Vec3(atom.pos) - centre).length_sq();
      ++atoms;
    }
  }
  const double each = rms / std::sqrt(2);
  const gemmi::Mat33 turn = rotation_about(axis, gemmi::deg(each / std::sqrt(lever_sq / atoms)));
  return {turn, centre - turn.multiply(centre) + random_direction(random) * each};
}

}  // namespace

const gemmi::SpaceGroup* group_merged_in(const SimulationRecipe& recipe) {
  if (recipe.merge_in.empty()) return nullptr;
  const gemmi::SpaceGroup* group = gemmi::find_spacegroup_by_name(recipe.merge_in);
  if (group == nullptr || !group->is_sohncke())
    throw InputError(
        fmt::format("simulation: '{}' is not one of the 65 chiral space groups", recipe.merge_in));
  return group;
}

bool is_higher(const gemmi::SpaceGroup* other, const gemmi::SpaceGroup& group) {
  return other != nullptr && rotations_in(*other).size() > rotations_in(group).size();
}

PointGroupSetting subgroup_like(const gemmi::SpaceGroup& low, const gemmi::SpaceGroup& high,
                                const gemmi::UnitCell& cell) {
  for (const PointGroupSetting& setting : subgroups_of(cell, high)) {
    if (may_be(setting, low)) return setting;
  }
  refuse_pair(low, high);
}

Merging merging_of(const gemmi::Structure& truth, const SimulationRecipe& recipe) {
  const gemmi::SpaceGroup& own = *truth.find_spacegroup();
  const gemmi::SpaceGroup* other = group_merged_in(recipe);
  if (other == nullptr) return {truth.cell, &own, {gemmi::Op::identity()}};
  if (!is_higher(other, own)) {
    const Indexing indexing = subgroup_like(*other, own, truth.cell).indexing;
    return {indexing.cell, other, {indexing.op.inverse()}};
  }
  for (const PointGroupSetting& setting : supergroups_of(truth.cell, own)) {
    if (!may_be(setting, *other)) continue;
    Merging merging{setting.indexing.cell, other};
    for (const gemmi::Op& law : domain_rotations(rotations_in(own), setting.rotations))
      merging.domains.push_back(setting.indexing.op.inverse().combine(law));
    return merging;
  }
  refuse_pair(own, *other);
}

SimulatedCrystal with_symmetry_broken(SimulatedCrystal crystal, const gemmi::SpaceGroup& low, double offset,
                                      Random& random) {
  const gemmi::UnitCell cell = crystal.structure->cell;
  const gemmi::SpaceGroup& high = *crystal.structure->find_spacegroup();
  const std::vector<gemmi::Transform> operators = operator_transforms(high);
  const std::vector<PointGroupSetting> subgroups = subgroups_of(cell, high);
  const auto setting = std::ranges::find(subgroups, &low, [&](const PointGroupSetting& one) {
    return identify_space_group(one, operators).group;
  });
  if (setting == subgroups.end()) refuse_pair(low, high);
  const gemmi::Transform to_low =
      setting->indexing.cell.orth.combine(identify_space_group(*setting, operators).to_setting);

  // For each chain of the new crystal, in order.
  std::vector<gemmi::Transform> moves;
  for (const gemmi::Op& law : domain_rotations(setting->rotations, rotations_in(high))) {
    const gemmi::Transform to_mate =
        to_low.combine(*with_rotation(operators, law.inverse().rot)).combine(cell.frac);
    for (const gemmi::Chain& chain : crystal.structure->models[0].chains)
      moves.push_back(law == gemmi::Op::identity() ? to_mate
                                                   : to_mate.combine(small_move(chain, offset, random)));
  }
  for (gemmi::Structure* structure : {crystal.structure.get(), crystal.placed_model.get()}) {
    const std::vector<gemmi::Chain> chains = std::exchange(structure->models[0].chains, {});
    for (std::size_t i = 0; i < moves.size(); ++i)
      structure->models[0].chains.push_back(moved_chain(chains[i % chains.size()], moves[i], i));
    structure->cell = setting->indexing.cell;
    structure->spacegroup_hm = low.pdb_name();
    structure->setup_cell_images();
    structure->entities.clear();
    gemmi::assign_subchains(*structure, true);
    gemmi::setup_entities(*structure);
  }
  for (std::optional<gemmi::Position>* place : {&crystal.ligand_centre, &crystal.heavy_atom}) {
    if (*place) *place = gemmi::Position(moves.front().apply(**place));
  }
  return crystal;
}

}  // namespace sixfold::simulation
