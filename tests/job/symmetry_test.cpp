// Data merged in the wrong point group. tools/wrong_symmetry.py has every pair of groups.
#include <algorithm>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <nlohmann/json.hpp>

#include "crystal_case.hpp"
#include "sixfold/io/read_reflections.hpp"
#include "sixfold/job/symmetry_finding.hpp"

using namespace sixfold;
using namespace sixfold::testing;

namespace {

SimulationRecipe merged_recipe(const std::string& group, const std::string& merged_in,
                               std::optional<double> ncs_offset = {}) {
  SimulationRecipe recipe = small_recipe(group);
  recipe.d_min = 2.3;
  recipe.merge_in = merged_in;
  recipe.ncs_offset = ncs_offset;
  return recipe;
}

const SubgroupFinding& subgroups_in(const Result& result) {
  REQUIRE((result.symmetry && result.symmetry->subgroups));
  return *result.symmetry->subgroups;
}

nlohmann::json json_of(const Result& result) { return nlohmann::json::parse(result_json(result)); }

}  // namespace

TEST_CASE("a twin merged too high is solved in its own group, with the same bytes on several cards") {
  CrystalCase job(merged_recipe("P 41", "P 4 2 2"));
  const Result result = job.run();
  CHECK(result.verdict == Verdict::Solved);
  CHECK(result.dataset.data.space_group->xhm() == "P 41");
  CHECK(subgroups_in(result).sign == SymmetrySign::TwinLike);
  CHECK(contains(next_step_of(result), "Reprocess the images in P 41"));
  CHECK(json_of(result)["twin"]["fraction"] > 0.45);
  // Either domain is right.
  const gemmi::Structure& truth = *job.crystal.structure;
  CHECK(job.right_chains() + count_right_chains(job.written_model(), on_other_axes(truth, "k,h,-l"), 1.5) ==
        1);

  const ReflectionData written = read_reflections(job.output(".mtz")).data;
  CHECK(written.space_group->xhm() == "P 41");
  const auto has_a_twin_mate = [](const Reflection& one) {
    return one.hkl[0] != one.hkl[1] && one.hkl[0] != 0 && one.hkl[1] != 0;
  };
  CHECK(std::ranges::count_if(written.reflections, has_a_twin_mate) ==
        2 * std::ranges::count_if(job.crystal.data.reflections, has_a_twin_mate));
  CHECK(std::ranges::all_of(written.reflections, [&](const Reflection& one) {
    const auto [h, k, l] = one.hkl;
    const auto mate = std::ranges::find(written.reflections, gemmi::Miller{k, h, l}, &Reflection::hkl);
    return mate == written.reflections.end() ||
           (mate->flag == one.flag && mate->mean.value == one.mean.value);
  }));

  const auto files = job.result_files();
  job.run({.device = DeviceChoice::Cpu, .threads = 3, .virtual_cards = {0, 0, 0}});
  CHECK((job.result_files() == files));
}

TEST_CASE("a twin with NCS near its axis is told from the higher group, on other axes too") {
  const auto [truth, merged] =
      GENERATE(table<std::string, std::string>({{"P 32", "P 32 2 1"}, {"P 1 21 1", "P 41"}}));
  CrystalCase job(merged_recipe(truth, merged, 0.8));
  const Result result = job.run();
  CHECK(result.verdict == Verdict::Solved);
  CHECK(result.dataset.data.space_group->xhm() == truth);
  CHECK(result.copies.size() == 2);
  CHECK(subgroups_in(result).trials.front().llg > 100);
  CHECK(json_of(result)["higher_symmetry"].is_null());
  CHECK(json_of(result)["twin"]["r_free"] < 0.25);

  job.request.settings.try_space_groups = SpaceGroupChoice::None;
  CHECK(job.run().symmetry == nullptr);
}

TEST_CASE("a model that stands in the group that a twin mimics is uncertain, and both groups are named") {
  CrystalCase job(merged_recipe("P 32", "P 32 2 1", 0.8));
  job.request.settings.try_space_groups = SpaceGroupChoice::None;
  REQUIRE(job.run().verdict == Verdict::Solved);
  job.use_model(job.written_model(), Task::Validate);
  job.request.settings.try_space_groups = SpaceGroupChoice::All;
  const Result result = job.run();
  CHECK(result.verdict == Verdict::Uncertain);
  CHECK(contains(reason_of(result), "between P 32 2 1 and P 32 as a twin"));
}

TEST_CASE("an untwinned crystal keeps its group, and its subgroups are searched only if they are asked for") {
  CrystalCase job(small_recipe("P 21 21 2", {{.residues = 50, .model_error = 0.6}}));
  CHECK(job.run().symmetry == nullptr);
  job.request.settings.try_space_groups = SpaceGroupChoice::Subgroups;
  const Result result = job.run();
  job.check_solved(result);
  const SubgroupFinding& finding = subgroups_in(result);
  CHECK(finding.chosen == 0);
  REQUIRE(finding.trials.size() == 5);
  CHECK(std::ranges::all_of(finding.trials,
                            [](const PointGroupTrial& one) { return one.verdict.has_value(); }));
}

TEST_CASE("a twin with room for as many copies again is searched further, and keeps its true group") {
  SimulationRecipe recipe = small_recipe("P 32");
  recipe.solvent_share = 0.74;
  recipe.twin_fraction = 0.3;
  CrystalCase job(recipe);
  job.request.models[0].settings.copies.reset();
  const Result result = job.run();
  job.check_solved(result);
  CHECK(subgroups_in(result).sign == SymmetrySign::HalfEmpty);
  CHECK(subgroups_in(result).chosen == 0);
}

TEST_CASE("a cell that was refined a little off its true symmetry does not hide it") {
  CrystalCase job(merged_recipe("P 21 21 21", "P 1"));
  ReflectionData data = job.crystal.data;
  data.cell.set(data.cell.a, data.cell.b, data.cell.c, 90, 90, 90.7);
  job.request.data = job.write_data(data, "strained");
  job.request.models[0].settings.copies = 4;
  const Result result = job.run();
  CHECK(json_of(result)["higher_symmetry"] == "P 21 21 21");
  CHECK(contains(next_step_of(result), " 90.000 90.000 90.000' "));
}

TEST_CASE("a wrong model is believed in no subgroup, and a search that finds nothing tries none") {
  const bool is_twinned = GENERATE(false, true);
  SimulationRecipe recipe = is_twinned ? merged_recipe("P 31", "P 3 2 1") : small_recipe("P 31 2 1");
  recipe.components[0].unrelated = true;
  CrystalCase job(recipe);
  if (!is_twinned) CHECK(job.run().symmetry == nullptr);
  job.request.settings.try_space_groups = SpaceGroupChoice::Subgroups;
  const Result result = job.run();
  for (const PointGroupTrial& trial : subgroups_in(result).trials)
    CHECK(trial.verdict.value() > Verdict::Partial);
  CHECK(subgroups_in(result).chosen == 0);
}

TEST_CASE("a time limit that leaves the subgroups unsearched leaves the verdict open") {
  CrystalCase job(merged_recipe("P 32", "P 32 2 1", 0.8));
  job.request.settings.time_limit = 0.001;
  const Result result = job.run();
  CHECK(result.time_limit_reached);
  CHECK(result.verdict > Verdict::Partial);
  CHECK(subgroups_in(result).out_of_time);
  CHECK(contains(next_step_of(result), "--time-limit"));
}

TEST_CASE("copies that nearly obey a further operator, which the data do not, are pseudo-symmetry") {
  SimulationRecipe recipe = merged_recipe("P 32", "P 32 2 1", 1.0);
  CrystalCase job(recipe);
  recipe.merge_in.clear();
  job.request.data = job.write_data(diffract(job.crystal, recipe), "untwinned");
  job.use_model(*job.crystal.placed_model, Task::Validate);
  const Result result = job.run();
  CHECK(result.verdict == Verdict::Solved);
  CHECK(json_of(result)["higher_symmetry"].is_null());
  CHECK(json_of(result)["pseudo_symmetry"]["space_group"] == "P 32 2 1");
  CHECK(any_contains(warnings_of(result), "Pseudo-symmetry"));

  // Placed exactly on the operator, they still make no higher symmetry of a perfect twin.
  const CrystalCase exact(merged_recipe("P 32", "P 32 2 1", 0.0));
  job.request.data = job.files.data;
  job.request.space_group = "P 32";
  job.use_model(*exact.crystal.placed_model, Task::Validate);
  const Result twinned = job.run();
  CHECK(json_of(twinned)["higher_symmetry"].is_null());
  CHECK(json_of(twinned)["pseudo_symmetry"]["is_twin_law"] == true);

  job.request.data = exact.files.data;
  CHECK(json_of(job.run())["higher_symmetry"] == "P 32 2 1");
}

TEST_CASE("copies too weak to find in data merged too low are found in the group that the data obey") {
  const std::string truth = "P 41 21 2";
  SimulationRecipe recipe = merged_recipe(truth, "P 1 2 1");
  recipe.components = {{.residues = 45, .model_error = 1.15}};
  CrystalCase job(recipe);
  job.request.models[0].settings = {.copies = 4, .rms = 1.15};
  const Result result = job.run();
  INFO(truth << ": " << reason_of(result));
  CHECK(result.verdict == Verdict::Solved);
  CHECK(result.copies.size() == 4);
  CHECK(result.steps.empty());  // No search in their own group placed them.
  CHECK(json_of(result).at("higher_symmetry") == truth);
}
