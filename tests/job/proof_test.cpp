// Whole searches that need the proof: weak right answers, and answers that are only partly right.
#include <algorithm>
#include <numbers>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <gemmi/polyheur.hpp>
#include <nlohmann/json.hpp>

#include "crystal_case.hpp"
#include "sixfold/compute/gpu_device.hpp"
#include "sixfold/core/random.hpp"
#include "sixfold/job/refined_model.hpp"

using namespace sixfold;
using namespace sixfold::testing;
using Json = nlohmann::json;

namespace {

/// Smoothly warped by about that many Å, as a homologue is: too far off to be a clear case.
void warp_model(CrystalCase& job, double rms) {
  gemmi::Structure model = *job.crystal.search_models[0];
  for (const gemmi::CRA site : model.first_model().all()) {
    const gemmi::Vec3 x = site.atom->pos / 4;
    site.atom->pos +=
        gemmi::Position(std::sin(x.y + 1) + std::sin(0.7 * x.z), std::sin(x.z + 2) + std::sin(0.8 * x.x),
                        std::sin(x.x + 3) + std::sin(0.6 * x.y)) *
        (rms / std::numbers::sqrt3);
  }
  job.use_model(model, Task::MolecularReplacement);
  job.request.models[0].settings = {.copies = 1, .rms = rms};
}

SimulationRecipe proof_recipe(const std::string& group = "P 21 21 21") {
  return {.space_group = group, .components = {{.residues = 60, .model_error = 0.2}}, .d_min = 2.1};
}

Json json_of(const CrystalCase& job, const std::string& suffix = ".json") {
  return Json::parse(read_file(job.output(suffix)));
}

/// Three straight helices along z, of alanine and, in the crystal, side chains that point anywhere.
gemmi::Structure helix_bundle(bool has_side_chains) {
  struct OnAxis {
    const char* name;
    double radius, turn_deg, rise;
  };
  constexpr std::array<OnAxis, 5> kAlanine{{{"N", 1.56, -27, -0.92},
                                            {"CA", 2.28, 0, 0},
                                            {"C", 1.68, 27, 1.07},
                                            {"O", 1.95, 21, 2.25},
                                            {"CB", 3.3, -18, -0.8}}};
  gemmi::Structure structure;
  structure.cell.set(27, 49, 52, 90, 97, 90);
  structure.spacegroup_hm = "P 1 21 1";
  Random random(5);
  gemmi::Model& model = structure.models.emplace_back(1);
  for (const gemmi::Vec3& foot : {gemmi::Vec3(1, 2, 3), gemmi::Vec3(11, 4, 5), gemmi::Vec3(5, 12, 1)}) {
    gemmi::Chain& chain =
        model.chains.emplace_back(std::string(1, static_cast<char>('A' + model.chains.size())));
    for (int number = 1; number <= 28; ++number) {
      gemmi::Residue& residue = chain.residues.emplace_back(gemmi::ResidueId{{number, ' '}, "", "ALA"});
      const auto add = [&](const OnAxis& atom) {
        const double angle = (100 * number + 40 * foot.x + atom.turn_deg) * std::numbers::pi / 180;
        const gemmi::Vec3 place{atom.radius * std::cos(angle), atom.radius * std::sin(angle),
                                1.5 * number + atom.rise};
        residue.atoms.push_back({.name = atom.name,
                                 .element = gemmi::Element(std::string(atom.name, 1)),
                                 .pos = gemmi::Position(foot + place),
                                 .occ = 1,
                                 .b_iso = 25});
      };
      std::ranges::for_each(kAlanine, add);
      if (!has_side_chains) continue;
      add({"CG", 4.5, random.uniform(-35, 0), random.uniform(-1.8, 0.4)});
      add({"CD", 5.5, random.uniform(-45, 10), random.uniform(-2.4, 1)});
    }
  }
  gemmi::setup_entities(structure);
  return structure;
}

void check_same_proof(DeviceChoice device) {
  CrystalCase job(proof_recipe());
  warp_model(job, 1.45);
  REQUIRE(job.run().verdict == Verdict::Solved);
  REQUIRE_FALSE(json_of(job).at("cross_validated_llg").is_null());
  const auto expected = job.result_files();
  const std::vector<std::uint64_t> cards{4'000'000'000, 4'000'000'000, 30'000'000};
  job.run({device, {}, 2, cards, "fail:1@25"});
  CHECK((job.result_files() == expected));
  if (device != DeviceChoice::Gpu) return;
  job.run({device, {}, 2});
  CHECK((job.result_files() == expected));
}

}  // namespace

TEST_CASE("a distant model is proved, and refined from where it bent, with the same verdict") {
  CrystalCase job(proof_recipe());
  warp_model(job, 1.45);
  const Result rigid = job.run();
  job.check_solved(rigid, 2);
  const Json json = json_of(job);
  CHECK(json.at("cross_validated_llg") > 2 * json.at("proof").at("rigid_llg").get<double>());
  CHECK(json.at("cross_validated_llg") > 2 * json.at("proof").at("decoys").at(0).at("llg").get<double>());
  CHECK(json.at("copies").at(0).at("believed") == true);
  CHECK(json_of(job, "_run.json").at("seconds").at("proof") > 0);
  CHECK(contains(read_file(job.output("_report.txt")), "Proof by cross-validation"));
  CHECK(contains(reason_of(rigid), "reflections that it has not seen"));
  CHECK_FALSE(exists(job.output("_sure.cif")));

  job.request.settings.refine = RefineChoice::Standard;
  const Result refined = job.run();
  CHECK(refined.verdict == rigid.verdict);
  CHECK(json_of(job).at("cross_validated_llg") == json.at("cross_validated_llg"));
  REQUIRE(refined.refined);
  CHECK(refined.refined->cycles.front().r_work < refined.fit.value().r_work.value() - 0.03);
  CHECK(refined.refined->fit.r_free.value() < refined.fit.value().r_free.value() - 0.03);
}

TEST_CASE("a clear case needs no proof") {
  const CrystalCase job(small_recipe());
  job.check_solved(job.run());
  CHECK(json_of(job).at("cross_validated_llg").is_null());
  CHECK(json_of(job).at("copies").at(0).at("believed") == true);
  CHECK(json_of(job, "_run.json").at("seconds").at("proof") == 0);
}

TEST_CASE("a proof has the same bytes on any cards, one of which fails") {
  check_same_proof(DeviceChoice::Cpu);
}

TEST_CASE("a proof has the CPU's bytes on a GPU", "[gpu]") {
  if (const GpuCensus census = count_gpus(); census.count == 0) SKIP("no GPU: " << census.why_none);
  check_same_proof(DeviceChoice::Gpu);
}

TEST_CASE("a weak pair under translational NCS is proved as a pair") {
  CrystalCase job(SimulationRecipe{.space_group = "P 1 21 1",
                                   .components = {{.residues = 45, .copies = 2, .model_error = 0.2}},
                                   .d_min = 2.1,
                                   .tncs = true});
  warp_model(job, 1.75);
  job.request.models[0].settings.copies.reset();
  job.check_solved(job.run(), 2.5);
  CHECK_FALSE(json_of(job).at("cross_validated_llg").is_null());
}

TEST_CASE("a weak copy beside a fixed part is proved against its other positions") {
  CrystalCase job(
      SimulationRecipe{.components = {{.residues = 45, .model_error = 0.2}, {.residues = 30}}, .d_min = 2.1});
  gemmi::Structure fixed = *job.crystal.placed_model;
  fixed.first_model().chains.erase(fixed.first_model().chains.begin());
  warp_model(job, 2.1);
  job.request.fixed = job.write_model(fixed, "fixed.pdb");
  job.check_solved(job.run(), 3);
  INFO(json_of(job).at("reason"));
  REQUIRE_FALSE(json_of(job).at("proof").is_null());
  const Json decoys = json_of(job).at("proof").at("decoys");
  CHECK(std::ranges::any_of(decoys, [](const Json& decoy) { return decoy.at("kind") == "other_position"; }));
}

TEST_CASE("partly right: the wrong hand, or a wrong screw axis, is not believed") {
  const auto [truth, given] = GENERATE(std::pair("P 41", "P 43"), std::pair("P 21 21 21", "P 21 21 2"));
  CrystalCase job(proof_recipe(truth));
  warp_model(job, 0.9);
  job.request.space_group = given;
  job.request.settings.try_space_groups = SpaceGroupChoice::None;
  const Result result = job.run();
  INFO(reason_of(result));
  CHECK(result.verdict == Verdict::Uncertain);
  CHECK_FALSE(result.copies.at(0).believed);
  CHECK(contains(reason_of(result), truth));
}

TEST_CASE("partly right: of two copies, only the right one is believed and written as sure") {
  CrystalCase job(SimulationRecipe{.components = {{.residues = 50, .model_error = 0.7}, {.residues = 50}}});
  job.request.models.resize(1);
  job.request.models[0].settings.copies = 2;
  const Result result = job.run();
  REQUIRE(result.verdict == Verdict::Partial);
  CHECK(std::ranges::count(result.copies, true, &PlacedCopy::believed) == 1);
  const gemmi::Structure sure = read_pdb(job.output("_sure.pdb"));
  CHECK(sure.first_model().chains.size() == 1);
  CHECK(count_right_chains(sure, *job.crystal.structure, 1.5) == 1);

  job.request.fixed = job.output("_sure.cif");
  job.request.prefix = job.folder / "next";
  job.request.models = {{job.files.search_models[1], {1}}};
  job.check_solved(job.run());
}

TEST_CASE("partly right: a misplaced domain is left out of the sure model") {
  CrystalCase job(small_recipe("P 21 21 21", {{.residues = 100, .hinge_deg = 5}}));
  // Mirrored, the second domain has no right place to be found.
  gemmi::Structure model = *job.crystal.search_models[0];
  const std::span<gemmi::Residue> second = std::span(model.first_model().chains[0].residues).subspan(50);
  double middle = 0;
  for (const gemmi::Residue& residue : second)
    middle += residue.atoms[0].pos.x / static_cast<double>(second.size());
  for (gemmi::Residue& residue : second) {
    for (gemmi::Atom& atom : residue.atoms) atom.pos.x = 2 * middle - atom.pos.x;
  }
  job.use_model(model, Task::MolecularReplacement);
  job.request.models[0].settings.copies = 1;
  const Result result = job.run();
  REQUIRE(result.verdict == Verdict::Partial);
  const gemmi::Structure sure = read_pdb(job.output("_sure.pdb"));
  const std::vector<gemmi::Residue>& kept = sure.first_model().chains.at(0).residues;
  const auto in_first =
      std::ranges::count_if(kept, [](const gemmi::Residue& one) { return *one.seqid.num <= 50; });
  CHECK(in_first >= 40);
  CHECK(std::ssize(kept) - in_first <= 5);
  const Json parts = json_of(job).at("copies").at(0).at("parts");
  CHECK(parts.front().at("believed") == true);
  CHECK(parts.back().at("believed") == false);
  CHECK(parts.front().at("llg") > parts.back().at("llg"));
}

TEST_CASE("partly right: a helix bundle out of register is not solved") {
  const SimulationRecipe recipe = small_recipe("P 1 21 1");
  CrystalCase job(recipe);
  job.crystal.structure = std::make_shared<gemmi::Structure>(helix_bundle(true));
  job.request.data = job.write_data(diffract(job.crystal, {.d_min = 2.4}), "bundle.mtz");
  // Seven residues on, nearly every atom lies on another's place.
  const gemmi::Structure slipped = shifted(helix_bundle(false), {0.047, 0, 0.2034});

  SECTION("as it stands") {
    job.use_model(slipped, Task::Validate);
    CHECK(job.run().verdict != Verdict::Solved);
  }
  SECTION("a search finds the register") {
    job.use_model(slipped, Task::Run);
    job.request.models[0].settings.copies = 1;
    job.check_solved(job.run());
  }
  SECTION("with one helix out of register with the others") {
    gemmi::Structure model = helix_bundle(false);
    model.first_model().chains[2] = slipped.first_model().chains[2];
    job.use_model(model, Task::MolecularReplacement);
    job.request.models[0].settings.copies = 1;
    const Result result = job.run();
    CHECK((result.verdict != Verdict::Solved || job.right_chains() == 3));
    if (result.verdict != Verdict::Partial) return;
    const gemmi::Structure sure = read_pdb(job.output("_sure.pdb"));
    CHECK(count_right_chains(sure, *job.crystal.structure, 1.5) == std::ssize(sure.first_model().chains));
  }
}
