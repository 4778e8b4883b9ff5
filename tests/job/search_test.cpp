// Molecular replacement from files to files, judged from the written coordinates.
#include <algorithm>
#include <thread>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <gemmi/ccp4.hpp>
#include <gemmi/mtz.hpp>

#include "crystal_case.hpp"

using namespace sixfold;
using namespace sixfold::testing;

namespace {

void check_not_believed(const Result& result) {
  INFO(reason_of(result));
  CHECK((result.verdict == Verdict::NoSolution || result.verdict == Verdict::Uncertain));
  CHECK(exit_code_of(result) ==
        (result.verdict == Verdict::NoSolution ? ExitCode::NoSolution : ExitCode::Open));
  CHECK_FALSE(next_step_of(result).empty());
}

void check_refused(const CrystalCase& job, const std::string& cause) {
  const Result result = job.run();
  CHECK(contains(reason_of(result), cause));
  CHECK(exit_code_of(result) == ExitCode::BadInput);
  CHECK_FALSE(contains(reason_of(result), "\n"));
  CHECK(contains(read_file(job.output(".json")), R"("verdict": "error")"));
  CHECK_FALSE(exists(job.output("_model.cif")));
}

gemmi::Structure first_chain_of(gemmi::Structure structure) {
  structure.models[0].chains.resize(1);
  return structure;
}

}  // namespace

TEST_CASE("the judge tells a right placement from a wrong one") {
  const gemmi::Structure truth = *simulate_crystal(small_recipe("P 1 21 1", {{40, 2}})).structure;
  CHECK(count_right_chains(shifted(truth, {0.5, 0.37, -1}), truth, 1.5) == 2);
  CHECK(count_right_chains(shifted(truth, {0.25, 0, 0}), truth, 1.5) == 0);
  CHECK(count_right_chains(relabelled(truth, "P 1 2 1"), truth, 1.5) == 0);
  gemmi::Structure on_two_origins = truth;
  on_two_origins.models[0].chains[1] = shifted(truth, {0.5, 0, 0}).models[0].chains[1];
  CHECK(count_right_chains(on_two_origins, truth, 1.5) == 1);
}

TEST_CASE("a crystal is solved in each of the 65 chiral groups") {
  int groups = 0;
  for (int number = 1; number <= 230; ++number) {
    const gemmi::SpaceGroup& group = *gemmi::find_spacegroup_by_number(number);
    if (!group.is_sohncke()) continue;
    INFO(group.xhm());
    ++groups;
    const CrystalCase job(small_recipe(group.xhm(), {{.residues = 40, .model_error = 0.3}}));
    job.check_solved(job.run());
  }
  CHECK(groups == 65);
}

TEST_CASE("a crystal is solved in other settings of its group") {
  const std::string group = GENERATE("I 1 2 1", "P 1 1 21", "P 2 21 21", "R 3:R", "R 3 2:R");
  INFO(group);
  const CrystalCase job(small_recipe(group));
  job.check_solved(job.run());
}

TEST_CASE("the true group wins from a screwless or wrong-hand label, and every output names it") {
  const auto [truth, label, choice] = GENERATE(table<std::string, std::string, SpaceGroupChoice>(
      {{"P 21 2 21", "P 2 2 2", SpaceGroupChoice::All},
       {"P 61", "P 6", SpaceGroupChoice::All},
       {"P 43 21 2", "P 41 21 2", SpaceGroupChoice::Hand}}));
  CrystalCase job(small_recipe(truth));
  job.request.space_group = label;
  job.request.settings.try_space_groups = choice;
  const Result result = job.run();
  job.check_solved(result);

  const std::vector<Alternative>& ranked = result.alternatives;
  CHECK(ranked.front().chosen);
  CHECK(ranked.front().space_group == truth);
  CHECK(std::ranges::count(ranked, label, &Alternative::space_group) == 1);
  CHECK(std::ranges::is_sorted(ranked, std::greater(), &Alternative::llg));
  CHECK(gemmi::read_mtz_file(job.output(".mtz")).spacegroup->xhm() == truth);
  CHECK(contains(read_file(job.output(".json")), "\n  \"space_group\": \"" + truth + "\""));
  CHECK(contains(read_file(job.output("_model.cif")), "'" + truth + "'"));
  for (const char* suffix : {"_report.txt", "_report.html", ".h5"})
    CHECK(contains(read_file(job.output(suffix)), truth));
  for (const char* suffix : {"_2fofc.ccp4", "_fofc.ccp4"}) {
    gemmi::Ccp4<float> map;
    map.read_ccp4_file(job.output(suffix));
    CHECK(map.grid.spacegroup->xhm() == truth);
  }
}

TEST_CASE("a wrong group that is insisted on is not solved") {
  const auto [truth, label] = GENERATE(table<std::string, std::string>(
      {{"P 21 21 21", "P 21 21 2"}, {"P 43 21 2", "P 41 21 2"}, {"P 61", "P 65"}, {"P 1 21 1", "P 1 2 1"}}));
  CrystalCase job(small_recipe(truth, {{.residues = 60, .model_error = 0.2}}));
  job.request.space_group = label;
  job.request.settings.try_space_groups = SpaceGroupChoice::None;
  const Result result = job.run();
  check_not_believed(result);
  CHECK(result.dataset.data.space_group->xhm() == label);
}

TEST_CASE("copies=auto finds as many copies as there are") {
  const int copies = GENERATE(1, 2, 3);
  CrystalCase job(small_recipe("P 1 21 1", {{50, copies}}));
  job.request.models[0].settings.copies.reset();
  job.request.settings.depth = Depth::Auto;
  job.request.settings.resolution = 4;
  job.check_solved(job.run());
}

TEST_CASE("the sequence says how much of the crystal a model is") {
  CrystalCase job(small_recipe("P 1 21 1", {{.residues = 70}, {.residues = 40}}));
  job.request.models = {{job.files.search_models[0]}};
  job.request.sequences = {job.files.sequence};
  job.request.settings.depth = Depth::Auto;
  job.request.settings.resolution = 4;
  const Result result = job.run();
  CHECK(result.verdict == Verdict::Solved);
  CHECK(result.copies.size() == 1);
  CHECK(job.right_chains() == 1);
  CHECK(any_contains(warnings_of(result), "--sequence"));
}

TEST_CASE("several components are placed on one origin, and each transform gives the written atoms") {
  const CrystalCase job(small_recipe("C 1 2 1", {{40, 2}, {60, 1}}));
  const Result result = job.run();
  job.check_solved(result);
  CHECK(result.steps.front().model == job.files.search_models[1].filename());
  const gemmi::Structure written = job.written_model();
  for (const PlacedCopy& copy : result.copies) {
    const gemmi::Structure input = read_pdb(job.folder / copy.model);
    const gemmi::Chain& placed = *written.models[0].find_chain(copy.chains.at(0));
    for (const std::size_t i : {0, 17, 39}) {
      const gemmi::Vec3 expected = copy.transform.apply(input.models[0].chains[0].residues[i].get_ca()->pos);
      CHECK(expected.dist(placed.residues[i].get_ca()->pos) < 0.002);
    }
  }
}

TEST_CASE("a copy that is not there leaves the answer partial, and is named") {
  CrystalCase job(small_recipe("P 1 21 1", {{.residues = 70}, {.residues = 40, .unrelated = true}}));
  const Result result = job.run();
  CHECK(result.verdict == Verdict::Partial);
  CHECK(exit_code_of(result) == ExitCode::Open);
  CHECK(contains(reason_of(result), job.files.search_models[1].filename()));
  CHECK(job.right_chains() == 1);
}

TEST_CASE("a search goes on from a fixed part, which stays where it is") {
  CrystalCase job(small_recipe("P 41", {{.residues = 60}, {.residues = 40}}));
  gemmi::Structure frame = shifted(*job.crystal.placed_model, {0.5, 0.5, 0.3});
  std::string indexing = "h,k,l";
  SECTION("with the data in another group") { job.request.space_group = "P 4"; }
  SECTION("in another indexing") { frame = on_other_axes(frame, indexing = "k,h,-l"); }
  job.request.fixed = job.write_model(first_chain_of(frame), "fixed.pdb");
  job.request.models = {{job.files.search_models[1], {1}}};
  const Result result = job.run();
  REQUIRE(result.verdict == Verdict::Solved);
  CHECK(result.dataset.indexing.name() == indexing);
  CHECK(result.alternatives.front().reindex == indexing);
  CHECK(result.copies.front().fixed);
  CHECK(distance_as_written(first_chain_of(job.written_model()), frame) < 0.01);
  CHECK(count_right_chains(job.written_model(), frame, 1) == 2);
}

TEST_CASE("a misplaced fixed part is not called solved") {
  CrystalCase job(small_recipe("P 21 21 21", {{.residues = 40}, {.residues = 60}}));
  job.request.fixed =
      job.write_model(first_chain_of(shifted(*job.crystal.placed_model, {0.13, 0.21, 0.17})), "fixed.pdb");
  job.request.models = {{job.files.search_models[1], {1}}};
  const Result result = job.run();
  CHECK(result.verdict != Verdict::Solved);
  CHECK(contains(reason_of(result) + next_step_of(result), "--fixed"));
}

TEST_CASE("a model far worse than its identity promises is placed, and its error is refined") {
  SimulationRecipe recipe = small_recipe("P 21 21 21", {{.residues = 80, .model_error = 1.2}});
  recipe.d_min = 2.6;
  CrystalCase job(recipe);
  job.request.settings.depth = Depth::Auto;
  const Result result = job.run();
  job.check_solved(result, 2);
  CHECK(result.copies[0].rms > 0.8);
}

TEST_CASE("a full search translates at least a thousand orientations, at the resolution asked for") {
  CrystalCase job(small_recipe("P 21 21 21", {{.residues = 40}}));
  job.request.settings.depth = Depth::Full;
  job.request.settings.resolution = 4.5;
  const Result result = job.run();
  job.check_solved(result);
  const SearchStep& step = result.steps.front();
  CHECK(step.depth == "full");
  CHECK(step.orientations_translated >= 1000);
  CHECK((step.d_min >= 4.5 && step.d_min < 4.7));
}

TEST_CASE("a placement that is not refined after all has its own difference map") {
  CrystalCase job(small_recipe("P 1 21 1", {{.residues = 50, .unrelated = true}}));
  job.request.settings.depth = Depth::Quick;
  const ModelFit plain = job.run().fit.value();
  job.request.settings.refine = RefineChoice::Standard;
  const Result result = job.run();
  REQUIRE_FALSE(result.refined);
  REQUIRE_FALSE(plain.difference_map.values.empty());
  CHECK(std::ranges::equal(result.fit.value().difference_map.values, plain.difference_map.values));
  CHECK(result.fit.value().blobs.size() == plain.blobs.size());
}

TEST_CASE("a time limit ends the search with the best so far") {
  CrystalCase job(small_recipe("P 1 21 1", {{.residues = 50, .unrelated = true}}));
  job.request.settings.depth = GENERATE(Depth::Auto, Depth::Full);
  job.request.settings.time_limit = 1e-6;
  const Result result = job.run();
  CHECK(exit_code_of(result) == ExitCode::OutOfResources);
  CHECK(result.time_limit_reached);
  CHECK(result.verdict != Verdict::Solved);
  CHECK(any_contains(warnings_of(result), "time limit"));
  CHECK(contains(next_step_of(result), "--time-limit"));
  CHECK(exists(job.output("_model.cif")));
}

TEST_CASE("a search of a large crystal starts no work on the cards once its time is up") {
  SimulationRecipe recipe = small_recipe("P 21 21 21", {{.residues = 50, .copies = 2}});
  recipe.cell = {150, 140, 130, 90, 90, 90};
  recipe.d_min = 2.5;
  CrystalCase job(recipe);
  job.request.settings.time_limit = 1e-6;
  Monitor monitor;
  int rounds = 0;
  monitor.on_progress = [&](std::string_view step, double /*done*/) {
    if (step == "reading") std::this_thread::sleep_for(std::chrono::milliseconds(300));
    rounds += step == "reading" || step == "maps" ? 0 : 1;
  };
  const Result result = job.run(one_cpu_thread(), monitor);
  CHECK(rounds == 0);
  CHECK(exit_code_of(result) == ExitCode::OutOfResources);
  CHECK(result.verdict == Verdict::NoSolution);
  CHECK(contains(reason_of(result), "time limit"));
}

TEST_CASE("copies related by translational NCS are placed together") {
  SimulationRecipe recipe = small_recipe(GENERATE("P 1 21 1", "P 21 21 21"), {{50, 2}});
  recipe.tncs = true;
  const CrystalCase job(recipe);
  const Result result = job.run();
  job.check_solved(result);
  CHECK(result.dataset.observations.statistics.tncs);
  CHECK(result.steps.size() == 1);
}

TEST_CASE("a twinned crystal is solved, with a warning that names the law") {
  SimulationRecipe recipe = small_recipe("P 41", {{.residues = 80}});
  recipe.twin_fraction = GENERATE(0.3, 0.5);
  const CrystalCase job(recipe);
  const Result result = job.run();
  REQUIRE(result.verdict == Verdict::Solved);
  const int in_other_twin =
      count_right_chains(on_other_axes(job.written_model(), "k,h,-l"), *job.crystal.structure, 1.5);
  CHECK(job.right_chains() + in_other_twin == 1);
  CHECK(any_contains(warnings_of(result), "twin"));
  CHECK(result.dataset.observations.statistics.twinning.laws.size() == 1);
}

TEST_CASE("a predicted model is trimmed and placed") {
  const CrystalCase job(small_recipe("P 21 21 21", {{.residues = 70, .predicted = true}}));
  job.check_solved(job.run());
  CHECK(job.written_model().models[0].chains[0].residues.size() <
        job.crystal.search_models[0]->models[0].chains[0].residues.size());
}

TEST_CASE("an ensemble gains more than one of its members") {
  CrystalCase job(small_recipe("P 21 21 21", {{.residues = 60, .model_error = 0.9, .members = 5}}));
  const Result together = job.run();
  job.check_solved(together, 2);
  gemmi::Structure member = *job.crystal.search_models[0];
  member.models.erase(member.models.begin() + 1, member.models.end());
  job.request.models = {{job.write_model(member, "member.pdb"), {1}}};
  CHECK(*together.llg > 1.2 * job.run().llg.value());
}

TEST_CASE("nucleic acids are placed, alone and with a protein") {
  SimulationRecipe recipe = small_recipe("P 1 21 1", {{.residues = 24, .nucleic_acid = true}});
  if (GENERATE(false, true)) recipe.components.push_back({.residues = 60});
  const CrystalCase job(recipe);
  job.check_solved(job.run());
}

TEST_CASE("the domains of a slightly bent model are refined apart") {
  const CrystalCase job(small_recipe("P 1 21 1", {{.residues = 120, .model_error = 0.3, .hinge_deg = 8}}));
  const Result result = job.run();
  job.check_solved(result, 0.6);
  CHECK(result.copies.at(0).parts.size() == 2);
}

TEST_CASE("the domains of a much bent model are searched for apart, and written as one chain") {
  CrystalCase job(small_recipe("P 1 21 1", {{.residues = 120, .model_error = 0.3, .hinge_deg = -40}}));
  job.request.settings.depth = Depth::Auto;
  job.request.settings.resolution = 4.5;
  const Result result = job.run();
  // The judge takes a chain as a whole, so both domains must be on one symmetry mate.
  job.check_solved(result, 2);
  CHECK(result.fit->r_free.value() < 0.35);
}

TEST_CASE("an unrelated model is not solved, and its best placement is written all the same") {
  SimulationRecipe recipe = small_recipe("P 21 21 21", {{.residues = 50, .unrelated = true}});
  SECTION("in a plain crystal") {}
  SECTION("in P1") { recipe.space_group = "P 1"; }
  SECTION("in a twinned crystal") {
    recipe.space_group = "P 32";
    recipe.twin_fraction = 0.5;
  }
  SECTION("with translational NCS") {
    recipe.space_group = "P 1 21 1";
    recipe.components[0].copies = 2;
    recipe.tncs = true;
  }
  CrystalCase job(recipe);
  job.request.models[0].settings.copies.reset();
  const Result result = job.run();
  check_not_believed(result);
  CHECK(contains(read_file(job.output("_model.pdb")), name_of(result.verdict)));
}

TEST_CASE("a contradictory request is refused, and leaves nothing of an earlier run") {
  CrystalCase job(small_recipe());
  create_directories(job.request.prefix.parent_path());
  job.folder.write("out/job_model.cif", "data_placed_model\n_entry.id 'placed_model'\n");
  SECTION("more copies than the cell holds") {
    job.request.models[0].settings.copies = 5;
    check_refused(job, "cannot hold");
  }
  SECTION("a fixed part in another cell") {
    job.request.fixed = job.write_model(*simulate_crystal(small_recipe("P 41")).structure, "other.pdb");
    check_refused(job, "other.pdb");
  }
  SECTION("a sequence that the cell cannot hold") {
    job.request.sequences = {job.folder.write("long.fasta", ">long\n" + std::string(900, 'L') + "\n")};
    check_refused(job, "--sequence");
  }
  SECTION("a group with a mirror") {
    job.request.space_group = "P m m m";
    check_refused(job, "crystal.mtz");
  }
  SECTION("a model that is missing") {
    job.request.models[0].file = job.folder / "absent.pdb";
    check_refused(job, "absent.pdb");
  }
  SECTION("validation of a model with no cell") {
    job.request.settings.task = Task::Validate;
    check_refused(job, "sixfold mr");
  }
  SECTION("free flags of another crystal") {
    job.request.free_from = job.write_data(simulate_crystal(small_recipe("P 41")).data, "other");
    check_refused(job, "other.mtz");
  }
}

TEST_CASE("an input is never overwritten") {
  CrystalCase job(small_recipe());
  const std::string data = read_file(job.files.data);
  job.request.prefix = job.folder / "crystal";
  CHECK(exit_code_of(job.run()) == ExitCode::BadInput);
  CHECK(read_file(job.files.data) == data);
}

TEST_CASE("the exact transforms give the answer of the FFT") {
  using Kind = TransformMethod::Kind;
  CrystalCase job(small_recipe());
  std::vector<double> gains;
  for (const TransformMethod method : {TransformMethod{Kind::Fp64}, {Kind::Int8, 16}, {Kind::Fft}}) {
    job.request.settings.transform = method;
    const Result result = job.run();
    job.check_solved(result);
    gains.push_back(result.llg.value());
  }
  CHECK(std::abs(gains[1] - gains[0]) < 0.01);
  CHECK(std::abs(gains[2] / gains[0] - 1) < 0.03);
}

TEST_CASE("a dimer whose chains lie otherwise in the crystal is taken apart") {
  CrystalCase job(small_recipe("P 41", {{60, 2}}));
  gemmi::Structure dimer = *job.crystal.placed_model;
  dimer.models[0].chains[1] = shifted(dimer, {0, 0, 0.3}).models[0].chains[1];
  job.use_model(dimer, Task::Validate);
  CHECK(job.run().verdict == Verdict::Partial);
  job.request.settings.task = GENERATE(Task::Run, Task::MolecularReplacement);
  job.check_solved(job.run());
}

TEST_CASE("a fixed part in the wrong hand is not solved, and the right one is named") {
  CrystalCase job(small_recipe("P 41", {{60, 2}}));
  job.request.fixed =
      job.write_model(relabelled(first_chain_of(*job.crystal.placed_model), "P 43"), "fixed.pdb");
  job.request.models[0].settings.copies = 1;
  const Result result = job.run();
  check_not_believed(result);
  CHECK(contains(reason_of(result), "P 41"));
}

TEST_CASE("data merged in too high a point group are not solved in it") {
  CrystalCase job(small_recipe("P 41", {{60, 2}}));
  job.request.space_group = "P 41 2 2";
  job.request.settings.try_space_groups = SpaceGroupChoice::Hand;
  job.request.models[0].settings.copies = 1;
  check_not_believed(job.run());
}

TEST_CASE("one copy too many leaves the right one believed") {
  SimulationRecipe recipe = small_recipe("P 21 21 21", {{.residues = 70}});
  recipe.solvent_share = 0.6;
  CrystalCase job(recipe);
  job.request.models[0].settings.copies = 2;
  CHECK(job.run().verdict == Verdict::Partial);
  CHECK(job.right_chains() >= 1);
}
