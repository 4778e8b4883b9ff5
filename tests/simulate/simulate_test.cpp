#include "sixfold/simulate/simulate.hpp"

#include <set>

#include <catch2/catch_test_macros.hpp>
#include <gemmi/calculate.hpp>
#include <gemmi/it92.hpp>
#include <gemmi/mmread_gz.hpp>
#include <gemmi/mtz.hpp>
#include <gemmi/neighbor.hpp>
#include <gemmi/sfcalc.hpp>
#include <gemmi/stats.hpp>

#include "sixfold/core/errors.hpp"
#include "support/scratch_folder.hpp"

using namespace sixfold;

namespace {

SimulationRecipe small_recipe(const std::string& group = "P 21 21 21") {
  return {.space_group = group, .components = {{.residues = 60}}, .d_min = 3};
}

std::vector<gemmi::Position> positions_of(const gemmi::Chain& chain) {
  std::vector<gemmi::Position> positions;
  for (const gemmi::Residue& residue : chain.residues)
    for (const gemmi::Atom& atom : residue.atoms) positions.push_back(atom.pos);
  return positions;
}

double rms_difference(std::span<const gemmi::Position> a, std::span<const gemmi::Position> b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += a[i].dist_sq(b[i]);
  return std::sqrt(sum / static_cast<double>(a.size()));
}

double radius_of_gyration(const gemmi::Chain& chain) {
  const std::vector<gemmi::Position> atoms = positions_of(chain);
  return rms_difference(atoms, std::vector(atoms.size(), gemmi::calculate_center_of_mass(chain).get()));
}

/// Pairs of atoms within 2.6 Å, over all symmetry mates, other than those of neighbouring residues.
int count_clashes(gemmi::Structure& structure) {
  gemmi::Model& model = structure.models[0];
  gemmi::NeighborSearch search(model, structure.cell, 5);
  search.populate();
  int clashes = 0;
  for (const gemmi::CRA here : model.all())
    for (const auto* mark : search.find_atoms(here.atom->pos, '\0', 0, 2.6)) {
      const gemmi::CRA there = mark->to_cra(model);
      const bool bonded = mark->image_idx == 0 && there.chain == here.chain &&
                          std::abs(there.residue - here.residue) <= 1 &&
                          there.atom->pos.dist(here.atom->pos) < 2.7;
      clashes += bonded ? 0 : 1;
    }
  return clashes;
}

double solvent_share_of(const gemmi::Structure& structure) {
  // Hydrogens add 7% to a protein's mass.
  const double mass = 1.07 * gemmi::calculate_mass(structure.models[0]);
  return 1 - 1.23 * mass * structure.find_spacegroup()->operations().order() / structure.cell.volume;
}

/// ⟨I²⟩/⟨I⟩² of acentric reflections in a thin shell: 2 without twinning, and 1.5 for a perfect twin.
double second_moment(const ReflectionData& data) {
  const gemmi::GroupOps operations = data.space_group->operations();
  gemmi::Variance shell;
  for (const Reflection& reflection : data.reflections)
    if (data.cell.calculate_d(reflection.hkl) < 2.15 && !operations.is_reflection_centric(reflection.hkl))
      shell.add_point(reflection.mean.value);
  return 1 + shell.for_population() / gemmi::sq(shell.mean_x);
}

}  // namespace

TEST_CASE("a compact molecule packs without clashes in each of the 65 chiral groups") {
  std::set<int> numbers;
  for (const gemmi::SpaceGroup& group : gemmi::spacegroup_tables::main) {
    if (!group.is_sohncke() || !numbers.insert(group.number).second) continue;
    INFO(group.xhm());
    const SimulatedCrystal crystal = simulate_crystal(small_recipe(group.xhm()));
    CHECK(crystal.data.space_group == &group);
    CHECK(crystal.structure->cell.is_compatible_with_spacegroup(&group));
    CHECK(count_clashes(*crystal.structure) == 0);
    CHECK(radius_of_gyration(crystal.structure->models[0].chains[0]) < 14.5);
    CHECK(std::abs(solvent_share_of(*crystal.structure) - 0.55) < 0.1);
  }
  CHECK(numbers.size() == 65);
}

TEST_CASE("other settings, several components and nucleic acids pack too") {
  for (const char* group : {"R 3:R", "I 1 2 1", "P 2 21 21", "P 1 1 21"}) {
    SimulationRecipe recipe = small_recipe(group);
    recipe.components = {{.residues = 70, .copies = 2}, {.residues = 20, .nucleic_acid = true}};
    recipe.ligand = recipe.anomalous = true;
    const SimulatedCrystal crystal = simulate_crystal(recipe);
    CHECK(crystal.data.space_group == gemmi::find_spacegroup_by_name(group));
    CHECK(crystal.structure->models[0].chains.size() == 3);
    CHECK(crystal.search_models[1]->entities[0].polymer_type == gemmi::PolymerType::Rna);
    CHECK(count_clashes(*crystal.structure) == 0);
  }
}

TEST_CASE("intensities and Bijvoet differences agree with direct summation") {
  SimulationRecipe recipe = small_recipe("P 31");
  recipe.d_min = 2.2;
  recipe.noise = 0;
  recipe.anomalous = true;
  const SimulatedCrystal crystal = simulate_crystal(recipe);
  const gemmi::Model& model = crystal.structure->models[0];
  gemmi::StructureFactorCalculator<gemmi::IT92<double>> calculator(crystal.structure->cell);
  gemmi::Correlation means;
  gemmi::Correlation differences;
  for (const Reflection& reflection : crystal.data.reflections) {
    if (crystal.data.cell.calculate_d(reflection.hkl) > 2.4) continue;
    const std::complex<double> f = calculator.calculate_sf_from_model(model, reflection.hkl);
    const gemmi::Atom& zinc = model.chains[0].residues.back().atoms[0];
    const std::complex<double> absorbed =
        std::complex(0.0, 0.15) *
        calculator.calculate_sf_from_atom(crystal.data.cell.fractionalize(zinc.pos), zinc, reflection.hkl);
    means.add_point(std::norm(f), reflection.mean.value);
    differences.add_point(std::norm(f + absorbed) - std::norm(f - absorbed),
                          reflection.plus.value - reflection.minus.value);
  }
  CHECK(means.coefficient() > 0.995);
  CHECK(differences.coefficient() > 0.99);
}

TEST_CASE("noise has the size that the sigmas claim") {
  SimulationRecipe recipe = small_recipe();
  const ReflectionData noisy = simulate_crystal(recipe).data;
  recipe.noise = 0;
  const ReflectionData exact = simulate_crystal(recipe).data;
  gemmi::Variance z;
  for (std::size_t i = 0; i < noisy.reflections.size(); ++i)
    z.add_point((noisy.reflections[i].mean.value - exact.reflections[i].mean.value) /
                noisy.reflections[i].mean.sigma);
  CHECK(std::abs(z.mean_x) < 0.1);
  CHECK(std::abs(z.for_sample() - 1) < 0.15);
}

TEST_CASE("twinning, anisotropy and translational NCS leave their marks") {
  SimulationRecipe recipe = small_recipe("P 41");
  recipe.d_min = 2;
  const ReflectionData plain = simulate_crystal(recipe).data;
  SECTION("twinning") {
    recipe.twin_fraction = 0.5;
    CHECK(second_moment(plain) > 1.85);
    CHECK(second_moment(simulate_crystal(recipe).data) < 1.7);
  }
  SECTION("anisotropy") {
    recipe.anisotropic_b = 20;
    const auto along_over_across = [](const ReflectionData& data) {
      std::array<double, 2> sums{};
      for (const Reflection& r : data.reflections)
        if (data.cell.calculate_d(r.hkl) < 2.5) sums[r.hkl[2] > data.cell.c / 3] += r.mean.value;
      return sums[1] / sums[0];
    };
    CHECK(along_over_across(simulate_crystal(recipe).data) < 0.5 * along_over_across(plain));
  }
  SECTION("translational NCS") {
    recipe.tncs = true;
    recipe.components[0].copies = 2;
    const SimulatedCrystal crystal = simulate_crystal(recipe);
    const auto first = positions_of(crystal.structure->models[0].chains[0]);
    const auto second = positions_of(crystal.structure->models[0].chains[1]);
    CHECK((second.front() - first.front()).approx(second.back() - first.back(), 1e-6));
  }
}

TEST_CASE("search models differ from the truth as the recipe says") {
  SimulationRecipe recipe = small_recipe("P 1 21 1");
  recipe.components = {{.residues = 60, .model_error = 0.8, .members = 3},
                       {.residues = 100, .model_error = 0, .hinge_deg = 25},
                       {.residues = 48, .predicted = true},
                       {.residues = 40, .unrelated = true}};
  const SimulatedCrystal crystal = simulate_crystal(recipe);
  const std::vector<gemmi::Chain>& truth = crystal.structure->models[0].chains;
  const std::vector<gemmi::Chain>& placed = crystal.placed_model->models[0].chains;
  CHECK(std::abs(rms_difference(positions_of(truth[0]), positions_of(placed[0])) - 0.8) < 1e-6);
  CHECK(crystal.search_models[0]->models.size() == 3);
  CHECK_FALSE(crystal.search_models[0]->cell.is_crystal());
  CHECK(truth[1].residues[49].atoms[1].pos.dist(placed[1].residues[49].atoms[1].pos) < 1e-6);
  CHECK(rms_difference(positions_of(truth[1]), positions_of(placed[1])) > 2);
  CHECK(placed[2].residues.front().atoms[0].b_iso > 80);
  CHECK(placed[2].residues.back().atoms[0].b_iso < 60);
  CHECK(rms_difference(std::span<const gemmi::Position>(positions_of(truth[3])).first(200),
                       positions_of(placed[3])) > 5);
}

TEST_CASE("a recipe always gives the same files, and gemmi reads them") {
  const testing::ScratchFolder folder;
  const SimulatedCrystal crystal = simulate_crystal(small_recipe("H 3"));
  const SimulatedFiles first = write_simulation(crystal, folder / "new/first");
  const SimulatedFiles second = write_simulation(simulate_crystal(small_recipe("H 3")), folder / "second");
  CHECK(testing::read_file(first.data) == testing::read_file(second.data));
  CHECK(testing::read_file(first.search_models[0]) == testing::read_file(second.search_models[0]));
  CHECK(testing::read_file(first.sequence).size() == std::string(">A\n\n").size() + 60);

  const gemmi::Mtz mtz = gemmi::read_mtz_file(first.data);
  CHECK(mtz.spacegroup == crystal.data.space_group);
  CHECK(mtz.nreflections == std::ssize(crystal.data.reflections));
  CHECK(mtz.get_column_with_label("IMEAN")[7] == crystal.data.reflections[7].mean.value);
  CHECK(gemmi::read_structure_gz(first.truth).cell.approx(mtz.cell, 1e-4));
  CHECK_FALSE(gemmi::read_structure_gz(first.search_models[0]).cell.is_crystal());
}

TEST_CASE("a recipe that cannot be met is refused") {
  const std::vector<SimulationRecipe> recipes{{.space_group = "P -1"},
                                              {.components = {}},
                                              {.components = {{.residues = 0}}},
                                              {.cell = {{40, 50, 60, 90, 100, 90}}},
                                              {.cell = {{20, 20, 20, 90, 90, 90}}},
                                              {.d_min = NAN},
                                              {.space_group = "P 2 3", .anisotropic_b = 10},
                                              {.tncs = true},
                                              {.twin_fraction = 0.3}};
  for (const SimulationRecipe& recipe : recipes) CHECK_THROWS_AS(simulate_crystal(recipe), InputError);
}
