// Jobs whose inputs and results never touch a file.
#include <catch2/catch_test_macros.hpp>

#include "crystal_case.hpp"
#include "sixfold/job/job.hpp"

using namespace sixfold;
using namespace sixfold::testing;

namespace {

Inputs inputs_of(const SimulatedCrystal& crystal) {
  return {.settings = {.task = Task::MolecularReplacement, .depth = Depth::Quick},
          .data = crystal.data,
          .models = {{{.name = "search model", .structure = crystal.search_models[0]}, {.copies = 1}}}};
}

Result result_of(const Inputs& inputs) {
  Hardware hardware(one_cpu_thread());
  RunRecord record;
  return run_job(inputs, {hardware, {}, record});
}

}  // namespace

TEST_CASE("a crystal is solved in memory, and its inputs serve for the next job") {
  const SimulatedCrystal crystal = simulate_crystal(small_recipe("P 41"));
  Inputs inputs = inputs_of(crystal);
  inputs.data.space_group = gemmi::find_spacegroup_by_name("P 4");
  const Result searched = result_of(inputs);
  REQUIRE(searched.verdict == Verdict::Solved);
  CHECK(count_right_chains(*searched.model, *crystal.structure, 1.5) == 1);
  CHECK(searched.fit.value().r_free < 0.35);
  CHECK(searched.dataset.data.space_group == crystal.data.space_group);
  CHECK(inputs.data.space_group->xhm() == "P 4");

  const ReflectionData& data = searched.dataset.data;
  inputs.settings.task = Task::Run;
  inputs.models = {{{.structure = searched.model, .cell = data.cell, .space_group = data.space_group}}};
  const Result validated = result_of(inputs);
  CHECK(validated.verdict == Verdict::Solved);
  CHECK(validated.refined);
  CHECK(std::holds_alternative<why::CellFits>(validated.route_reason));
}

TEST_CASE("a job in memory throws for bad input") {
  Inputs inputs = inputs_of(simulate_crystal(small_recipe()));
  inputs.models[0].settings.copies = 9;
  CHECK_THROWS_AS(result_of(inputs), InputError);
}
