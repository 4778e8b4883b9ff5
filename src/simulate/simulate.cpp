#include "sixfold/simulate/simulate.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <gemmi/polyheur.hpp>

#include "chains.hpp"
#include "diffraction.hpp"
#include "layout.hpp"
#include "merging.hpp"
#include "sixfold/core/errors.hpp"

namespace sixfold {
namespace {

using namespace simulation;

constexpr int most_molecules = 200;
constexpr double most_grid_points = 5e8;

void require_range(const char* what, double value, double low, double high) {
  if (!(value >= low && value <= high))
    throw InputError(
        fmt::format("simulation: {} is {}, but must lie between {} and {}", what, value, low, high));
}

void check_numbers(const SimulationRecipe& recipe) {
  int molecules = 0;
  for (const SimulatedComponent& component : recipe.components) {
    require_range("the number of residues", component.residues, 4, 9999);
    require_range("the number of copies", component.copies, 1, most_molecules);
    require_range("the model error", component.model_error, 0, 10);
    require_range("the hinge angle", component.hinge_deg, -180, 180);
    require_range("the number of members", component.members, 1, 100);
    molecules += component.copies;
  }
  require_range("the number of molecules", molecules, 1, most_molecules);
  require_range("the solvent share", recipe.solvent_share, 0.3, 0.95);
  require_range("the resolution", recipe.d_min, 0.8, 12);
  require_range("the noise", recipe.noise, 0, 10);
  require_range("the anisotropic B", recipe.anisotropic_b, -300, 300);
  require_range("the NCS offset", recipe.ncs_offset.value_or(0), 0, 5);
  require_range("the twin fraction", recipe.twin_fraction, 0,
                1.0 / (std::max<std::size_t>(recipe.twin_laws.size(), 1) + 1));
  if (recipe.twin_fraction == 0 && !recipe.twin_laws.empty())
    throw InputError("simulation: a twin law needs a twin fraction");
  require_range("the order of translational NCS", recipe.tncs_order, 2, most_molecules);
  require_range("the angle of translational NCS", recipe.tncs_angle_deg, 0, 30);
  require_range("the size of a ring", recipe.ring, 1, most_molecules);
  if (recipe.tncs && recipe.ring > 1)
    throw InputError("simulation: ask for translational NCS or rings, not both");
  const int related = copies_in_a_set(recipe);
  if (std::ranges::none_of(recipe.components, [&](const auto& c) { return c.copies >= related; }))
    throw InputError(fmt::format("simulation: {} needs a component with at least {} copies",
                                 recipe.tncs ? "translational NCS" : "a ring", related));
}

const gemmi::SpaceGroup& checked_group(const SimulationRecipe& recipe) {
  const double alpha = recipe.cell ? (*recipe.cell)[3] : 0;
  const double gamma = recipe.cell ? (*recipe.cell)[5] : 0;
  const gemmi::SpaceGroup* group = gemmi::find_spacegroup_by_name(recipe.space_group, alpha, gamma);
  if (group == nullptr || !group->is_sohncke())
    throw InputError(
        fmt::format("simulation: '{}' is not one of the 65 chiral space groups", recipe.space_group));
  if (recipe.anisotropic_b != 0 && group->crystal_system() == gemmi::CrystalSystem::Cubic)
    throw InputError("simulation: a cubic crystal cannot be anisotropic");
  if (!recipe.merge_in.empty() && (recipe.cell || recipe.twin_fraction > 0))
    throw InputError(
        "simulation: --merge-in chooses the cell and the twinning; leave out --cell and --twin-fraction");
  if (recipe.ncs_offset && !is_higher(group_merged_in(recipe), *group))
    throw InputError("simulation: --ncs-offset needs a higher group as --merge-in");
  return *group;
}

/// The recipe's own cell is checked on the way.
double cell_volume_of(const SimulationRecipe& recipe, const gemmi::SpaceGroup& group) {
  double filled = 0;
  for (const SimulatedComponent& component : recipe.components)
    filled += volume_of(component) * component.copies * group.operations().order();
  if (!recipe.cell) return filled / (1 - recipe.solvent_share);
  for (int axis = 0; axis < 3; ++axis) {
    require_range("a cell edge", (*recipe.cell)[axis], 8, 2000);
    require_range("a cell angle", (*recipe.cell)[3 + axis], 30, 150);
  }
  gemmi::UnitCell cell(*recipe.cell);
  if (!(cell.volume > 0) || !cell.is_compatible_with_spacegroup(&group))
    throw InputError(fmt::format("simulation: the cell does not suit the space group {}", group.xhm()));
  if (filled > 0.75 * cell.volume)
    throw InputError("simulation: the cell is too small for its contents; ask for fewer residues or copies");
  return cell.volume;
}

struct Packing {
  Layout layout;
  std::vector<Fold> folds;
  std::vector<gemmi::Position> ligand;
  std::vector<gemmi::Position> heavy_atom;
};

gemmi::Position centre_of(std::span<const gemmi::Position> atoms) {
  gemmi::Position sum;
  for (const gemmi::Position& atom : atoms) sum += atom;
  return sum / static_cast<double>(atoms.size());
}

/// The ligand has the atoms of a tryptophan.
std::vector<gemmi::Position> ligand_shape(Random& random) {
  std::vector<gemmi::Position> atoms =
      build_residue(amino_acid('W'), {-90, 150, 180}, free_anchor({}, random)).atoms;
  const gemmi::Position centre = centre_of(atoms);
  for (gemmi::Position& atom : atoms) atom -= centre;
  return atoms;
}

std::optional<Packing> try_packing(const SimulationRecipe& recipe, const gemmi::SpaceGroup& group,
                                   double cell_volume, Random& random) {
  Packing packing{lay_out(recipe, group, cell_volume, random)};
  Occupancy occupancy(packing.layout.cell, group);
  for (std::size_t i = 0; i < recipe.components.size(); ++i) {
    std::optional<Fold> fold = grow_fold(recipe.components[i], packing.layout.sites[i], occupancy, random);
    if (!fold) return std::nullopt;
    packing.folds.push_back(std::move(*fold));
  }
  Ball host = domains_of(recipe.components[0])[0];
  host.centre = gemmi::Position(packing.layout.sites[0][0].to_crystal.apply(host.centre));
  const auto bind = [&](const std::vector<gemmi::Position>& atoms, int molecule, auto& bound) {
    bound = dock(atoms, host, molecule, occupancy, random).value_or(bound);
    return !bound.empty();
  };
  if (recipe.ligand && !bind(ligand_shape(random), -1, packing.ligand)) return std::nullopt;
  if (recipe.anomalous && !bind({gemmi::Position()}, -2, packing.heavy_atom)) return std::nullopt;
  return packing;
}

/// A cell that is not given is enlarged a little after each failure.
Packing pack(const SimulationRecipe& recipe, const gemmi::SpaceGroup& group, Random& random) {
  const double volume = cell_volume_of(recipe, group);
  if (volume / std::pow(std::min(recipe.d_min / 3, 0.8), 3) > most_grid_points)
    throw InputError("simulation: the crystal is too large; ask for fewer residues or a lower resolution");
  for (int attempt = 0; attempt < 24; ++attempt)
    if (auto packing = try_packing(recipe, group, volume * std::pow(1.05, attempt), random))
      return std::move(*packing);
  throw InputError("simulation: the molecules find no room; ask for a larger cell or more solvent");
}

Fold unrelated_fold(const SimulatedComponent& component, const gemmi::SpaceGroup& p1, Random& random) {
  SimulationRecipe alone{.components = {component}, .solvent_share = 0.9};
  alone.components[0].copies = 1;
  return pack(alone, p1, random).folds[0];
}

std::shared_ptr<gemmi::Structure> make_structure(const char* name, std::vector<gemmi::Model> models) {
  auto structure = std::make_shared<gemmi::Structure>();
  structure->name = name;
  structure->models = std::move(models);
  gemmi::setup_entities(*structure);
  return structure;
}

std::shared_ptr<gemmi::Structure> make_crystal_structure(const char* name, gemmi::Model model,
                                                         const gemmi::UnitCell& cell,
                                                         const gemmi::SpaceGroup& group) {
  auto structure = make_structure(name, {std::move(model)});
  structure->cell = cell;
  structure->spacegroup_hm = group.pdb_name();
  structure->setup_cell_images();
  return structure;
}

gemmi::Residue& add_hetero_residue(gemmi::Chain& chain, const char* name) {
  const int number = *chain.residues.back().seqid.num + 1;
  gemmi::Residue& residue = chain.residues.emplace_back();
  residue.name = name;
  residue.seqid = gemmi::SeqId(number, ' ');
  residue.het_flag = 'H';
  residue.entity_type = gemmi::EntityType::NonPolymer;
  return residue;
}

void add_bound_molecules(const Packing& packing, double d_min, gemmi::Chain& host,
                         SimulatedCrystal& crystal) {
  if (!packing.ligand.empty()) {
    gemmi::Residue& ligand = add_hetero_residue(host, "LIG");
    for (std::size_t i = 0; i < packing.ligand.size(); ++i) {
      const std::string element = amino_acid('W').atoms[i].name.substr(0, 1);
      ligand.atoms.push_back(
          make_atom(element + std::to_string(i + 1), gemmi::Element(element), packing.ligand[i], 8 * d_min));
    }
    crystal.ligand_centre = centre_of(packing.ligand);
  }
  if (!packing.heavy_atom.empty()) {
    crystal.heavy_atom = packing.heavy_atom[0];
    add_hetero_residue(host, "ZN")
        .atoms.push_back(make_atom("ZN", gemmi::El::Zn, *crystal.heavy_atom, heavy_atom_b));
  }
}

}  // namespace

SimulatedCrystal simulate_crystal(const SimulationRecipe& recipe) {
  check_numbers(recipe);
  const gemmi::SpaceGroup& true_group = checked_group(recipe);
  const gemmi::SpaceGroup& group = recipe.ncs_offset ? *group_merged_in(recipe) : true_group;
  Random packing_random(recipe.seed);
  const Packing packing = pack(recipe, group, packing_random);

  SimulatedCrystal crystal;
  gemmi::Model truth(1);
  gemmi::Model placed(1);
  for (std::size_t i = 0; i < recipe.components.size(); ++i) {
    const SimulatedComponent& component = recipe.components[i];
    Random random(recipe.seed, 1 + i);
    const gemmi::Chain chain = chain_of(packing.folds[i], component, recipe.d_min, random);
    const gemmi::Chain basis = component.unrelated
                                   ? chain_of(unrelated_fold(component, gemmi::get_spacegroup_p1(), random),
                                              component, recipe.d_min, random)
                                   : chain;
    const gemmi::Transform away{random_rotation(random), random_direction(random) * 25};
    std::vector<gemmi::Model> members;
    for (int member = 0; member < component.members; ++member) {
      const gemmi::Chain model = imperfect_copy(basis, component, random);
      members.emplace_back(member + 1).chains.push_back(moved_chain(model, away, 0));
      if (member > 0) continue;
      for (const Site& site : packing.layout.sites[i]) {
        truth.chains.push_back(moved_chain(chain, site.to_crystal, site.molecule));
        placed.chains.push_back(moved_chain(model, site.to_crystal, site.molecule));
      }
    }
    crystal.search_models.push_back(make_structure("search", std::move(members)));
  }
  add_bound_molecules(packing, recipe.d_min, truth.chains[0], crystal);
  crystal.structure = make_crystal_structure("truth", std::move(truth), packing.layout.cell, group);
  crystal.placed_model = make_crystal_structure("placed", std::move(placed), packing.layout.cell, group);
  if (recipe.ncs_offset)
    crystal = with_symmetry_broken(crystal, true_group, *recipe.ncs_offset, packing_random);
  crystal.data = diffract(crystal, recipe);
  return crystal;
}

}  // namespace sixfold
