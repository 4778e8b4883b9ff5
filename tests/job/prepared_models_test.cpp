// Whole jobs that start from a sequence and raw models.
#include <filesystem>

#include <catch2/catch_test_macros.hpp>
#include <nlohmann/json.hpp>

#include "crystal_case.hpp"
#include "support/homologues.hpp"

using namespace sixfold;
using namespace sixfold::testing;

namespace {

gemmi::Structure stranger() {
  SimulationRecipe recipe = small_recipe("P 1", {{.residues = 45}});
  recipe.seed = 77;
  return *simulate_crystal(recipe).search_models[0];
}

nlohmann::json json_of(const CrystalCase& job) {
  return nlohmann::json::parse(read_file(job.output(".json")));
}

/// A relative has other names and numbers, but its residues are in the crystal's order.
int right_chains_of_relative(const CrystalCase& job) {
  gemmi::Structure placed = job.written_model();
  const std::vector<gemmi::Residue>& truth = job.crystal.structure->models[0].chains[0].residues;
  std::vector<gemmi::Residue>& residues = placed.models[0].chains.at(0).residues;
  REQUIRE(residues.size() == truth.size());
  for (std::size_t i = 0; i < truth.size(); ++i) static_cast<gemmi::ResidueId&>(residues[i]) = truth[i];
  return count_right_chains(placed, *job.crystal.structure, 1);
}

}  // namespace

TEST_CASE("the model is the user's chain whole, and the refined model is the crystal's protein") {
  CrystalCase job(small_recipe());
  const gemmi::Structure& own = *job.crystal.search_models[0];
  gemmi::Structure file = homologue_of(own, 0.6, 300, 1);
  add_chain(file, turned(stranger().models[0].chains[0], {120, 0, 0}), "P");
  job.request.models = {{job.write_model(file, "relative.pdb")}};
  job.request.sequences = {job.files.sequence};
  job.request.settings.refine = RefineChoice::Standard;
  const Result result = job.run();
  CHECK(result.verdict == Verdict::Solved);
  CHECK(right_chains_of_relative(job) == 1);
  CHECK(any_contains(result.remarks.inputs.at(1).notes, "chains dropped for matching no sequence: P"));

  const gemmi::Model written = job.written_model().models[0];
  REQUIRE(written.chains.size() == 1);
  const auto atoms = [](const gemmi::Residue& r) { return std::tuple(r.name, *r.seqid.num, r.atoms.size()); };
  CHECK(std::ranges::equal(written.chains[0].residues, file.models[0].chains[0].residues, {}, atoms, atoms));

  const gemmi::Structure refined = read_pdb(job.output("_refined.pdb"));
  const std::vector<gemmi::Residue>& truth = own.models[0].chains[0].residues;
  CHECK(refined.entities.at(0).full_sequence.size() == truth.size());
  CHECK(refined.models[0].chains[0].residues.size() >= 45);
  for (const gemmi::Residue& residue : refined.models[0].chains[0].residues) {
    const int place = *residue.seqid.num - 1;
    CHECK(residue.name == truth.at(place).name);
    const gemmi::Residue& given = file.models[0].chains[0].residues[place];
    if (given.name == residue.name) CHECK(residue.atoms.size() == given.atoms.size());
  }
}

TEST_CASE("a file's own assembly is searched with where it is the crystal's") {
  CrystalCase job(small_recipe("P 21", {{.residues = 50}, {.residues = 45}}));
  gemmi::Structure complex = turned(*job.crystal.placed_model, {5, 0, 0});
  complex.cell = {};
  job.request.models = {{job.write_model(complex, "complex.pdb")}};
  const std::string both = read_file(job.files.sequence);
  job.request.sequences = {job.folder.write("first.fasta", both.substr(0, both.rfind('>')))};
  const Result result = job.run();
  job.check_solved(result);
  REQUIRE(result.search_models.size() == 2);
  CHECK(result.search_models[0].chains.size() == 2);
  CHECK(result.search_models[0].chosen);
}

TEST_CASE("alternatives are ranked, and their number raises what chance can reach") {
  CrystalCase job(small_recipe());
  const gemmi::Structure& own = *job.crystal.search_models[0];
  const auto chance = [](const Result& result) {
    return std::get<SearchFinding>(*result.finding).evidence.chance_llg;
  };
  const double alone = chance(job.run());

  create_directory(job.folder / "other");
  job.request.models[0].file = job.write_model(stranger(), "stranger.pdb");
  job.request.models[0].alternatives = {
      {job.write_model(homologue_of(own, 0.7, 0, 1), "relative.pdb")},
      {job.write_model(turned(homologue_of(own, 0.7, 40, 2), {30, 0, 0}), "other/relative.pdb")}};
  job.request.sequences = {job.files.sequence};
  const Result result = job.run();
  CHECK(result.verdict == Verdict::Solved);
  CHECK(right_chains_of_relative(job) == 1);
  CHECK(chance(result) > alone + 1);

  const nlohmann::json ranking = json_of(job)["search_models"];
  REQUIRE(ranking.size() >= 4);
  CHECK(ranking[0]["chosen"] == true);
  CHECK(ranking[0]["verdict"] == "solved");
  CHECK(ranking[0]["ensemble_with"].size() == 1);
  CHECK(ranking[0]["llg"] > ranking[1]["llg"]);
  CHECK(ranking.back()["model"] == "stranger.pdb");
  CHECK(contains(read_file(job.output("_report.txt")), "relative.pdb (2)"));
}

TEST_CASE("alternatives are ranked beside a fixed part") {
  CrystalCase job(small_recipe("P 21", {{.residues = 60}, {.residues = 40}}));
  gemmi::Structure fixed = *job.crystal.placed_model;
  fixed.models[0].chains.pop_back();
  job.request.fixed = job.write_model(fixed, "fixed.pdb");
  job.request.models = {{.file = job.write_model(stranger(), "stranger.pdb"),
                         .settings = {1},
                         .alternatives = {{job.files.search_models[1]}}}};
  const Result result = job.run();
  job.check_solved(result);
  CHECK(result.search_models.at(0).name == "crystal_search2.pdb");
  CHECK(result.search_models.at(0).llg > 2 * result.search_models.at(1).llg.value_or(0));
}

TEST_CASE("a part of a prediction is searched with, in the domains of its PAE") {
  CrystalCase job(small_recipe("P 21", {{.residues = 110, .hinge_deg = 40}}));
  std::vector rows(110, std::vector<int>(110));
  for (int a = 0; a < 110; ++a) {
    for (int b = 0; b < 110; ++b) rows[a][b] = (a < 55) == (b < 55) ? 2 : 20;
  }
  job.request.models[0].pae = job.folder.write("pae.json", nlohmann::json{{"pae", rows}}.dump());
  job.request.models[0].selection = {{"A"}, {{4, 108}}};
  const Result result = job.run();
  CHECK(result.verdict == Verdict::Solved);
  CHECK(any_contains(result.remarks.inputs.at(1).notes, "its PAE gives 2 domains: A 4-55 | A 56-108"));
  CHECK(job.written_model().models[0].chains.at(0).residues.size() == 105);
  CHECK(job.right_chains() == 1);

  job.request.models[0].file = job.write_model(stranger(), "stranger.pdb");
  const Result refused = job.run();
  CHECK(exit_code_of(refused) == ExitCode::BadInput);
  CHECK(contains(refused.error_reason, "110 rows, and the model has 45 residues"));
}

TEST_CASE("a screen prunes its models to the sequence") {
  CrystalCase job(small_recipe());
  create_directory(job.folder / "library");
  gemmi::Structure file = homologue_of(*job.crystal.search_models[0], 0.7, 0, 1);
  // The cell could not hold them all.
  for (const int n : {1, 2, 3, 4})
    add_chain(file, turned(stranger().models[0].chains[0], {100.0 * n, 0, 0}), std::to_string(n));
  job.write_model(file, "library/complex.pdb");
  job.write_model(stranger(), "library/stranger.pdb");
  job.request.models.clear();
  job.request.library = job.folder / "library";
  job.request.sequences = {job.files.sequence};
  const Result result = job.run();
  CHECK(result.verdict == Verdict::Solved);
  CHECK(right_chains_of_relative(job) == 1);
  CHECK(result.ranking.at(0).name == "complex.pdb");
  CHECK(contains(read_file(job.output("_screen.tsv")), "% identical"));
}
