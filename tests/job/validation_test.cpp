// Validation, the choice of route, and the frame and free flags of the answer.
#include <algorithm>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <gemmi/mtz.hpp>

#include "crystal_case.hpp"
#include "sixfold/job/refined_model.hpp"

using namespace sixfold;
using namespace sixfold::testing;

namespace {

/// Of the reflections in the written MTZ file, those whose flag or intensity is not as in `expected`.
int count_changed_reflections(const CrystalCase& job, const ReflectionData& expected) {
  const gemmi::Mtz mtz = gemmi::read_mtz_file(job.output(".mtz"));
  const gemmi::ReciprocalAsu asu(mtz.spacegroup);
  const gemmi::GroupOps ops = mtz.spacegroup->operations();
  std::map<gemmi::Miller, const Reflection*> known;
  for (const Reflection& reflection : expected.reflections)
    known[asu.to_asu(reflection.hkl, ops).first] = &reflection;
  const gemmi::Mtz::Column& intensities = mtz.get_column_with_label("I");
  const gemmi::Mtz::Column& flags = mtz.get_column_with_label("FreeR_flag");
  int compared = 0;
  int changed = 0;
  for (int row = 0; row < mtz.nreflections; ++row) {
    if (std::isnan(intensities[row])) continue;
    const Reflection& reflection = *known.at(mtz.get_hkl(row * mtz.columns.size()));
    ++compared;
    changed +=
        intensities[row] != reflection.mean.value || (flags[row] == 0) != (reflection.flag == FreeFlag::Free);
  }
  CHECK(compared > 0.95 * static_cast<double>(known.size()));
  return changed;
}

void check_validated(const CrystalCase& job, const Result& result, const gemmi::Structure& frame) {
  INFO(reason_of(result));
  REQUIRE(result.verdict == Verdict::Solved);
  CHECK(exit_code_of(result) == ExitCode::Solved);
  CHECK(result.route == Route::RigidBody);
  CHECK(distance_as_written(job.written_model(), frame) < 0.7);
  CHECK(result.fit->r_free.value() < 0.35);
}

}  // namespace

TEST_CASE("a model that stands nearly right is pulled home and validated") {
  const auto [group, shift] =
      GENERATE(table<std::string, gemmi::Fractional>({{"P 21 21 21", {0.03, -0.02, 0.02}},
                                                      {"P 1 21 1", {0.03, 0, 0.02}},
                                                      {"P 61 2 2", {0.01, 0.01, 0.01}},
                                                      {"P 1", {0, 0, 0}}}));
  INFO(group);
  CrystalCase job(small_recipe(group, {{.residues = 60}}));
  job.use_model(shifted(*job.crystal.placed_model, shift), GENERATE(Task::Validate, Task::Run));
  const Result result = job.run();
  check_validated(job, result, *job.crystal.structure);
  CHECK(result.dataset.indexing.name() == "h,k,l");
  CHECK(result.steps.at(0).translation_peaks.at(0).space_group == group);
  const std::vector<double>& nulls = result.null_distribution.refined_fits;
  REQUIRE(nulls.size() >= 6);
  CHECK(std::ranges::max(nulls) < 0.7 * result.null_distribution.llg);
  CHECK(count_changed_reflections(job, job.crystal.data) == 0);

  const gemmi::Vec3 input =
      read_pdb(job.request.models[0].file).models[0].chains[0].residues[9].get_ca()->pos;
  const gemmi::Vec3 placed = job.written_model().models[0].chains[0].residues[9].get_ca()->pos;
  CHECK(result.copies.at(0).transform.apply(input).dist(placed) < 0.002);
}

TEST_CASE("chains that have moved apart are fitted one by one") {
  CrystalCase job(small_recipe("P 21 21 21", {{50, 2}}));
  gemmi::Structure model = *job.crystal.placed_model;
  for (gemmi::Residue& residue : model.models[0].chains[1].residues)
    for (gemmi::Atom& atom : residue.atoms) atom.pos += gemmi::Position(1.2, -0.8, 0.6);
  job.use_model(model, Task::Validate);
  const Result result = job.run();
  check_validated(job, result, *job.crystal.structure);
  CHECK(result.copies.at(0).parts.size() == 2);
}

TEST_CASE("a misplaced chain is not called solved") {
  CrystalCase job(small_recipe("P 21 21 21", {{.residues = 80}, {.residues = 30, .unrelated = true}}));
  job.use_model(*job.crystal.placed_model, GENERATE(Task::Validate, Task::Run));
  const Result result = job.run();
  CHECK(exit_code_of(result) == ExitCode::Open);
  CHECK(result.route == Route::RigidBody);
}

TEST_CASE("data are reindexed to the model, with their free flags and Bijvoet signs") {
  const auto [group, indexing] = GENERATE(table<std::string, std::string>(
      {{"P 41", "k,h,-l"}, {"P 31 2 1", "-h,-k,l"}, {"P 21 21 21", "k,l,h"}, {"P 1 21 1", "-h-l,k,h"}}));
  INFO(group);
  SimulationRecipe recipe = small_recipe(group, {{.residues = 60, .model_error = 0.2}});
  recipe.anomalous = recipe.ligand = true;
  CrystalCase job(recipe);
  job.request.data = job.write_data(on_other_axes(job.crystal.data, indexing), "reindexed");
  job.use_model(*job.crystal.placed_model, Task::Run);
  const Result result = job.run();
  check_validated(job, result, *job.crystal.structure);
  CHECK(count_changed_reflections(job, job.crystal.data) == 0);
  const ReflectionData given = on_other_axes(job.crystal.data, indexing);
  CHECK(count_changed_reflections(job, on_other_axes(given, result.dataset.indexing.name())) == 0);

  const auto distance = [&](const MapFeature& feature, const gemmi::Position& truth) {
    return job.crystal.structure->cell.find_nearest_image(feature.position, truth, gemmi::Asu::Any).dist();
  };
  CHECK(distance(result.fit->anomalous_peaks.at(0), *job.crystal.heavy_atom) < 1);
}

TEST_CASE("a ligand that the model lacks is the top blob") {
  SimulationRecipe recipe = small_recipe("P 21 21 21", {{.residues = 60, .model_error = 0.2}});
  recipe.ligand = true;
  recipe.d_min = 2.3;
  CrystalCase job(recipe);
  job.use_model(*job.crystal.placed_model, Task::Run);
  const gemmi::Position blob = best_fit(job.run())->blobs.at(0).position;
  CHECK(job.crystal.structure->cell.find_nearest_image(blob, *job.crystal.ligand_centre, gemmi::Asu::Any)
            .dist() < 3.5);
}

TEST_CASE("a model is carried over from a cell that differs by a few percent") {
  CrystalCase job(small_recipe("P 21 21 21", {{.residues = 60}}));
  // Far from the origin, the difference of the cells is several angstroms.
  const gemmi::Structure truth = shifted(*job.crystal.structure, {2, -2, 2});
  gemmi::Structure model = shifted(*job.crystal.placed_model, {2, -2, 2});
  const gemmi::UnitCell cell(1.04 * model.cell.a, 0.97 * model.cell.b, 1.03 * model.cell.c, 90, 90, 90);
  gemmi::Position centre;
  for (const gemmi::Residue& residue : model.models[0].chains[0].residues)
    centre += residue.get_ca()->pos / 60;
  const gemmi::Position move = cell.orthogonalize(model.cell.fractionalize(centre)) - centre;
  for (const gemmi::CRA site : model.models[0].all()) site.atom->pos += move;
  model.cell = cell;
  job.use_model(model, Task::Run);
  check_validated(job, job.run(), truth);
  CHECK(job.written_model().cell.approx(truth.cell, 0.01));
}

TEST_CASE("a model in the wrong hand or on a wrong origin fails validation, and a run goes on to place it") {
  CrystalCase job(small_recipe("P 41 21 2", {{.residues = 50, .model_error = 0.2}}));
  gemmi::Structure model = *job.crystal.placed_model;
  SECTION("the wrong hand") { model = relabelled(model, "P 43 21 2"); }
  SECTION("a wrong origin") { model = shifted(model, {0.5, 0, 0}); }
  SECTION("a shift along one axis") { model = shifted(model, {0, 0, 0.2}); }
  job.use_model(model, Task::Validate);
  const Result validated = job.run();
  CHECK(exit_code_of(validated) == ExitCode::NoSolution);
  CHECK_FALSE(validated.alternatives.front().chosen);
  CHECK(validated.alternatives.front().space_group == "P 41 21 2");

  job.request.settings.task = Task::Run;
  const Result searched = job.run();
  job.check_solved(searched);
  CHECK(searched.route == Route::MolecularReplacement);
  CHECK(contains(route_reason_of(searched), "Validation failed"));
}

TEST_CASE("data and a model that cannot belong together get a verdict, and finite maps") {
  SimulationRecipe recipe = small_recipe("P 21 21 21", {{.residues = 50, .unrelated = true}});
  SECTION("in a plain crystal") {}
  SECTION("in P1") { recipe.space_group = "P 1"; }
  SECTION("in a twinned crystal") {
    recipe.space_group = "P 32";
    recipe.twin_fraction = 0.5;
  }
  SECTION("with translational NCS") {
    recipe.components[0].copies = 2;
    recipe.tncs = true;
  }
  CrystalCase job(recipe);
  job.use_model(*job.crystal.placed_model, Task::Validate);
  const Result result = job.run();
  CHECK((result.verdict == Verdict::NoSolution || result.verdict == Verdict::Uncertain));
  const auto is_finite = [](float value) { return std::isfinite(value); };
  CHECK(std::ranges::all_of(result.fit.value().weighted_map.values, is_finite));
  CHECK(std::ranges::all_of(result.fit.value().difference_map.values, is_finite));
}

TEST_CASE("a model far too large for the cell gets a verdict from validation") {
  CrystalCase job(small_recipe("P 21 21 21", {{.residues = 40}}));
  gemmi::Structure model = *simulate_crystal(small_recipe("P 21 21 21", {{.residues = 150}})).structure;
  model.cell = job.crystal.data.cell;
  job.use_model(model, GENERATE(Task::Validate, Task::Run));
  CHECK(exit_code_of(job.run()) == ExitCode::NoSolution);
}

TEST_CASE("a model of another crystal form is not validated, and a run searches with it") {
  CrystalCase job(small_recipe());
  gemmi::Structure model = relabelled(*job.crystal.placed_model, "P 41");
  model.cell = gemmi::UnitCell(60, 60, 40, 90, 90, 90);
  job.use_model(model, Task::Validate);
  const Result validated = job.run();
  CHECK(exit_code_of(validated) == ExitCode::NoSolution);
  CHECK(contains(reason_of(validated), "cell"));
  job.request.settings.task = Task::Run;
  const Result searched = job.run();
  job.check_solved(searched);
  CHECK(searched.route == Route::MolecularReplacement);
}

TEST_CASE("the answer is written on the reference's origin and axes") {
  using Frame = std::tuple<std::string, gemmi::Fractional, std::string>;
  const auto [group, origin, indexing] =
      GENERATE(Frame{"P 21 21 21", {0.5, 1, -0.5}, "h,k,l"}, Frame{"P 21 21 21", {0.5, 0, 0.5}, "l,h,k"},
               Frame{"P 1 21 1", {0.5, 0.31, 0}, "h,k,l"}, Frame{"P 41", {0.5, 0.5, 0.17}, "k,h,-l"},
               Frame{"P 32 2 1", {0, 0, 0.5}, "-h,-k,l"}, Frame{"P 1", {0.21, 0.43, 0.77}, "k,l,h"});
  INFO(group << " " << indexing);
  CrystalCase job(small_recipe(group, {{.residues = 60}}));
  const gemmi::Structure reference = on_other_axes(shifted(*job.crystal.structure, origin), indexing);
  job.request.reference = job.write_model(reference, "reference.pdb");
  if (GENERATE(false, true)) job.use_model(*job.crystal.placed_model, Task::Validate);
  const Result result = job.run();
  REQUIRE(result.verdict == Verdict::Solved);
  CHECK(distance_as_written(job.written_model(), reference) < 0.7);
  CHECK(job.written_model().cell.approx(reference.cell, 0.01));
  CHECK(result.fit->r_free.value() < 0.35);
  CHECK(count_changed_reflections(job, on_other_axes(job.crystal.data, result.dataset.indexing.name())) == 0);
  CHECK(result.alternatives.front().reindex == result.dataset.indexing.name());
}

TEST_CASE("a reference in another setting of the group moves the screw axes too") {
  CrystalCase job(small_recipe("P 21 21 2"));
  const gemmi::Structure reference = relabelled(on_other_axes(*job.crystal.structure, "l,h,k"), "P 2 21 21");
  job.request.reference = job.write_model(reference, "reference.pdb");
  const Result result = job.run();
  REQUIRE(result.verdict == Verdict::Solved);
  CHECK(job.written_model().spacegroup_hm == "P 2 21 21");
  CHECK(contains(reason_of(result), "P 2 21 21"));
  CHECK(distance_as_written(job.written_model(), reference) < 0.7);
  CHECK(result.fit->r_free.value() < 0.35);
}

TEST_CASE("a fixed part moves to the reference with the rest") {
  CrystalCase job(small_recipe("P 21 21 21", {{50, 2}}));
  gemmi::Structure fixed = *job.crystal.placed_model;
  fixed.models[0].chains.pop_back();
  const gemmi::Structure reference = shifted(*job.crystal.structure, {0.5, 0, 0.5});
  job.request.fixed = job.write_model(fixed, "fixed.pdb");
  job.request.reference = job.write_model(reference, "reference.pdb");
  job.request.models[0].settings.copies = 1;
  job.check_solved(job.run());
  CHECK(distance_as_written(job.written_model(), reference) < 0.7);
}

TEST_CASE("a reference that does not fit earns a warning, and changes nothing") {
  CrystalCase job(small_recipe());
  job.request.reference = job.write_model(*simulate_crystal(small_recipe("P 41")).structure, "other.pdb");
  const Result result = job.run();
  job.check_solved(result);
  CHECK(any_contains(warnings_of(result), "other.pdb"));
}

TEST_CASE("free flags are taken from another file, in whichever indexing that has") {
  CrystalCase job(small_recipe("P 41", {{.residues = 60}}));
  ReflectionData donor = job.crystal.data;
  for (std::size_t i = 0; i < donor.reflections.size(); ++i)
    donor.reflections[i].flag = i % 11 == 0 ? FreeFlag::Free : FreeFlag::Work;
  job.request.free_from = job.write_data(on_other_axes(donor, GENERATE("h,k,l", "k,h,-l")), "donor");
  job.request.data = job.write_data(on_other_axes(job.crystal.data, "k,h,-l"), "reindexed");
  SECTION("in a validation") { job.use_model(*job.crystal.placed_model, Task::Validate); }
  SECTION("in a search") { job.request.reference = job.files.truth; }
  REQUIRE(job.run().verdict == Verdict::Solved);
  CHECK(count_changed_reflections(job, donor) == 0);
}

TEST_CASE("free reflections have no part in R-work or in the last LLG") {
  CrystalCase job(small_recipe("P 21 21 21", {{.residues = 60}}));
  job.use_model(*job.crystal.placed_model, Task::Validate);
  const Result plain = job.run();
  // Each free reflection takes the intensity of the one before, which is of much the same resolution.
  ReflectionData data = job.crystal.data;
  for (std::size_t i = 1; i < data.reflections.size(); ++i) {
    if (data.reflections[i].flag == FreeFlag::Free) data.reflections[i].mean = data.reflections[i - 1].mean;
  }
  job.request.data = job.write_data(data, "scrambled");
  const Result scrambled = job.run();
  CHECK(std::abs(*scrambled.fit->r_work - *plain.fit->r_work) < 0.005);
  CHECK(std::abs(*scrambled.llg / *plain.llg - 1) < 0.05);
  CHECK(*scrambled.fit->r_free > *plain.fit->r_free + 0.15);
}
