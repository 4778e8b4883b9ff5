// The B factors of the written model.
#include <algorithm>
#include <cmath>
#include <numeric>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "crystal_case.hpp"

using namespace sixfold;
using namespace sixfold::testing;

namespace {

std::vector<double> b_factors(const gemmi::Chain& chain) {
  std::vector<double> values;
  for (const gemmi::Residue& residue : chain.residues) {
    for (const gemmi::Atom& atom : residue.atoms) values.push_back(atom.b_iso);
  }
  return values;
}

double mean_b(const gemmi::Chain& chain) {
  const std::vector<double> values = b_factors(chain);
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

void change_b(gemmi::Chain& chain, double factor, double added) {
  for (gemmi::Residue& residue : chain.residues) {
    for (gemmi::Atom& atom : residue.atoms) atom.b_iso = static_cast<float>(factor * atom.b_iso + added);
  }
}

/// Every atom's B went up by `shift`, to the decimals of the two files.
void check_shifted_alike(const gemmi::Chain& given, const gemmi::Chain& written, double shift) {
  const std::vector<double> before = b_factors(given);
  const std::vector<double> after = b_factors(written);
  REQUIRE(before.size() == after.size());
  double worst = 0;
  for (std::size_t i = 0; i < before.size(); ++i)
    worst = std::max(worst, std::fabs(after[i] - before[i] - shift));
  CHECK(worst < 0.016);
}

SimulationRecipe sharp_recipe(std::vector<SimulatedComponent> components) {
  SimulationRecipe recipe = small_recipe("P 21 21 21", std::move(components));
  recipe.solvent_share = 0.5;
  recipe.d_min = 2;
  return recipe;
}

}  // namespace

TEST_CASE("a model's B factors keep their differences, and take the crystal's level") {
  CrystalCase job(sharp_recipe({{.residues = 50, .model_error = 0.2}}));
  gemmi::Structure model = *job.crystal.placed_model;
  change_b(model.models[0].chains[0], 1, GENERATE(0, 45));
  job.use_model(model, GENERATE(Task::Validate, Task::MolecularReplacement));
  const Result result = job.run();
  REQUIRE(result.verdict == Verdict::Solved);
  const gemmi::Chain written = job.written_model().models[0].chains.at(0);
  check_shifted_alike(model.models[0].chains[0], written, result.copies.at(0).b_shift);
  CHECK(std::fabs(mean_b(written) - mean_b(job.crystal.structure->models[0].chains[0])) < 3);
}

TEST_CASE("B factors that spread too widely for the crystal's level are not flattened") {
  CrystalCase job(sharp_recipe({{.residues = 50, .model_error = 0.2}}));
  gemmi::Structure model = *job.crystal.placed_model;
  change_b(model.models[0].chains[0], 9, 0);
  job.use_model(model, Task::Validate);
  const Result result = job.run();
  const gemmi::Chain written = job.written_model().models[0].chains.at(0);
  check_shifted_alike(model.models[0].chains[0], written, result.copies.at(0).b_shift);
  CHECK(result.copies[0].b_shift < -50);
  CHECK(std::ranges::min(b_factors(written)) > 0.99);
}

TEST_CASE("each body's level of B is fitted") {
  CrystalCase job(sharp_recipe({{.residues = 50, .model_error = 0.2}, {.residues = 40, .model_error = 0.2}}));
  if (GENERATE(true, false)) {
    gemmi::Structure model = *job.crystal.search_models[1];
    change_b(model.models[0].chains[0], 1, 60);
    job.request.models[1].file = job.write_model(model, "hot.pdb");
  } else {
    gemmi::Structure model = *job.crystal.placed_model;
    change_b(model.models[0].chains[1], 1, 60);
    job.use_model(model, Task::Validate);
  }
  const Result result = job.run();
  REQUIRE(result.verdict == Verdict::Solved);
  const gemmi::Structure written = job.written_model();
  REQUIRE(written.models[0].chains.size() == 2);
  for (const gemmi::Chain& chain : written.models[0].chains)
    CHECK(std::fabs(mean_b(chain) - mean_b(job.crystal.structure->models[0].chains[0])) < 5);
}
