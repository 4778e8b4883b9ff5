// Crystals with many copies: related by translational NCS, in rings, or in a number that is not given.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "crystal_case.hpp"
#include "sixfold/compute/gpu_device.hpp"

using namespace sixfold;
using namespace sixfold::testing;

namespace {

struct TncsCase {
  std::string name;
  int copies;
  int order;
  std::vector<std::array<double, 3>> shifts;
};

TncsCase each_tncs_case() {
  return GENERATE(TncsCase{"a run of three", 3, 3, {}}, TncsCase{"a run of four", 4, 4, {}},
                  TncsCase{"near thirds of the cell", 3, 3, {{0.33, 0.5, 0.02}, {0.67, 0.03, 0}}},
                  TncsCase{"a triangle", 3, 3, {{0.5, 0.13, 0.04}, {0.2, 0.41, 0.1}}},
                  TncsCase{"two vectors", 4, 4, {{0.48, 0.05, 0}, {0.03, 0.43, 0.1}, {0.51, 0.48, 0.1}}},
                  TncsCase{"two pairs", 4, 2, {}});
}

SimulationRecipe recipe_for(const TncsCase& kind, bool unrelated) {
  SimulationRecipe recipe =
      small_recipe("P 1 21 1", {{.residues = 40, .copies = kind.copies, .unrelated = unrelated}});
  recipe.tncs = true;
  recipe.tncs_order = kind.order;
  recipe.tncs_shifts = kind.shifts;
  recipe.tncs_angle_deg = 2;
  return recipe;
}

}  // namespace

TEST_CASE("runs and several vectors of translational NCS are placed set by set, untold") {
  const TncsCase kind = each_tncs_case();
  INFO(kind.name);
  CrystalCase job(recipe_for(kind, false));
  job.request.models[0].settings.copies.reset();
  const Result result = job.run();
  job.check_solved(result);
  CHECK(std::ssize(result.steps) == kind.copies / kind.order);
  CHECK(contains(read_file(job.output(".json")), "\"order\": " + std::to_string(kind.order)));
}

TEST_CASE("an unrelated model is not believed under runs and several vectors of translational NCS") {
  const TncsCase kind = each_tncs_case();
  INFO(kind.name);
  const Result result = CrystalCase(recipe_for(kind, true)).run();
  INFO(reason_of(result));
  CHECK(result.dataset.observations.statistics.tncs);
  CHECK((result.verdict == Verdict::NoSolution || result.verdict == Verdict::Uncertain));
}

TEST_CASE("a fragment is placed once, though the cell has room for many") {
  SimulationRecipe recipe = small_recipe("P 1 21 1", {{.residues = 110, .model_error = 0.3}});
  recipe.d_min = 2.3;
  CrystalCase job(recipe);
  gemmi::Structure fragment = *job.crystal.search_models[0];
  fragment.models[0].chains[0].residues.resize(30);
  job.request.models = {{job.write_model(fragment, "fragment.pdb")}};
  const Result result = job.run();
  REQUIRE(result.copies.size() == 1);
  CHECK(result.copies[0].believed);
  CHECK(job.right_chains() == 1);
}

TEST_CASE("twelve copies of a poor model are all placed, untold", "[gpu]") {
  if (const GpuCensus census = count_gpus(); census.count == 0) SKIP("no GPU: " << census.why_none);
  CrystalCase job({.components = {{.copies = 12, .model_error = 1.2}}});
  job.request.models[0].settings.copies.reset();
  job.request.settings.depth = Depth::Auto;
  job.check_solved(job.run({.device = DeviceChoice::Gpu}), 2);
}
