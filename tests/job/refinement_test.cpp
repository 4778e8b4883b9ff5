// Refinement as a step of a job: when it runs, what it writes, and what it leaves as it was.
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <gemmi/mmread_gz.hpp>
#include <gemmi/mtz.hpp>
#include <nlohmann/json.hpp>

#include "crystal_case.hpp"
#include "sixfold/job/load.hpp"
#include "sixfold/job/plans.hpp"
#include "sixfold/job/refined_model.hpp"
#include "sixfold/report/run_text.hpp"

using namespace sixfold;
using namespace sixfold::testing;
using Catch::Approx;
using Json = nlohmann::json;

namespace {

struct SoakedCrystal : CrystalCase {
  explicit SoakedCrystal(const char* group = "P 1 21 1")
      : CrystalCase({.space_group = group, .components = {{.residues = 40}}, .d_min = 2, .ligand = true}) {
    use_model(*crystal.placed_model, Task::Run);
    request.settings.refine = RefineChoice::Auto;
  }

  Json json(const char* suffix = ".json") const { return Json::parse(read_file(output(suffix))); }
  bool has_refined_files() const { return exists(output("_refined.cif")); }
};

double r_free_of(const gemmi::Mtz& mtz) {
  double error = 0;
  double total = 0;
  for (int i = 0; i < mtz.nreflections; ++i) {
    if (mtz.get_column_with_label("FreeR_flag")[i] != 0) continue;
    error += std::fabs(mtz.get_column_with_label("F")[i] - mtz.get_column_with_label("FC")[i]);
    total += mtz.get_column_with_label("F")[i];
  }
  return error / total;
}

}  // namespace

TEST_CASE("run refines, and the rigid model's files and keys stay as they are") {
  SoakedCrystal job;
  const Result result = job.run();
  REQUIRE(result.refined);
  const auto files = job.result_files();
  Json json = job.json();
  const double r_free = json["refined"]["r_free"];
  CHECK(r_free < json["r_free"].get<double>() - 0.03);
  CHECK(json["refined"]["cycles"] > 0);
  CHECK(json["refined"]["bond_rmsd"] < 0.025);
  CHECK(json["refined"]["angle_rmsd"] < 3);
  CHECK(job.json("_run.json")["seconds"]["refine"] > 0);
  CHECK(distance_as_written(read_pdb(job.output("_refined.pdb")), *job.crystal.structure) <
        0.6 * distance_as_written(job.written_model(), *job.crystal.structure));
  CHECK(r_free_of(gemmi::read_mtz_file(job.output("_refined.mtz"))) == Approx(r_free).margin(1e-4));
  for (const char* suffix : {"_refined.pdb", "_refined.cif"})
    CHECK(gemmi::read_structure_gz(job.output(suffix)).meta.refinement.at(0).r_free == Approx(r_free));
  CHECK(json["blobs"][0]["score"] == Approx(result.refined->fit.blobs.at(0).score).margin(0.1));
  CHECK(job.crystal.structure->cell
            .find_nearest_image(result.refined->fit.blobs[0].position, *job.crystal.ligand_centre,
                                gemmi::Asu::Any)
            .dist() < 4);
  CHECK_FALSE(contains(json["next_step"], "refine the"));
  CHECK(contains(files.at("job_report.html"), "R by cycle"));
  CHECK(contains(files.at("job_report.txt"), result.refined->worst_residues.at(0).residue));

  job.run({DeviceChoice::Cpu, {}, 3, {0, 0}});
  CHECK((job.result_files() == files));

  job.request.settings.refine = RefineChoice::None;
  job.run();
  CHECK_FALSE(job.has_refined_files());
  for (const auto& [name, content] : job.result_files()) {
    const bool shows_refinement =
        contains(name, "report") || name.ends_with(".ccp4") || name == "job.json" || name == "job_coot.py";
    CAPTURE(name);
    CHECK((content != files.at(name)) == shows_refinement);
  }
  Json rigid = job.json();
  CHECK(rigid.at("refined").is_null());
  for (const char* key : {"refined", "blobs", "next_step"}) json[key] = rigid[key];
  CHECK(json == rigid);
}

TEST_CASE("mr and validate refine only when asked") {
  SoakedCrystal job;
  job.request.settings.task = GENERATE(Task::MolecularReplacement, Task::Validate);
  CHECK_FALSE(job.run().refined);
  job.request.settings.refine = RefineChoice::Standard;
  job.check_solved(job.run());
  CHECK(job.has_refined_files());
}

TEST_CASE("a placement that is no solution is refined only by refine, and keeps its verdict") {
  SoakedCrystal job;
  job.use_model(shifted(*job.crystal.placed_model, {0.23, 0, 0.17}), Task::Validate);
  job.request.settings.refine = RefineChoice::Standard;
  CHECK(job.run().verdict == Verdict::NoSolution);
  CHECK_FALSE(job.has_refined_files());
  job.request.settings.task = Task::Refine;
  CHECK(job.run().verdict == Verdict::NoSolution);
  CHECK(job.has_refined_files());
}

TEST_CASE("refine keeps the model's frame, whatever the data's indexing") {
  SoakedCrystal job("P 41");
  gemmi::Structure model = *job.crystal.placed_model;
  const bool has_cell = GENERATE(true, false);
  if (!has_cell) model.cell = {};
  job.use_model(model, Task::Refine);
  job.request.data = job.write_data(on_other_axes(job.crystal.data, "k,h,-l"), "reindexed");
  const Result result = job.run();
  CHECK(exit_code_of(result) == ExitCode::Solved);
  CHECK(any_contains(warnings_of(result), "has no cell") != has_cell);
  CHECK(distance_as_written(read_pdb(job.output("_refined.pdb")), *job.crystal.structure) < 0.25);
}

TEST_CASE("refine never ends worse than the model that it was given") {
  SoakedCrystal job;
  const gemmi::Structure& truth = *job.crystal.structure;
  job.use_model(truth, Task::Refine);
  const Result result = job.run();
  ThreadPool threads(1);
  const ModelFit given = scale_model(read_pdb(job.request.models[0].file), result.dataset.data,
                                     result.dataset.observations, threads);
  REQUIRE(result.refined);
  CHECK(result.refined->fit.r_free.value() <= given.r_free.value() + 1e-4);
}

TEST_CASE("what cannot be restrained stops refine, and costs other commands only their refinement") {
  SoakedCrystal job;
  std::string named;
  SECTION("a bad dictionary") { job.request.restraints = {job.folder.write(named = "bad.cif", "no CIF")}; }
  SECTION("an atom named twice") {
    gemmi::Structure model = *job.crystal.placed_model;
    gemmi::Residue& residue = model.models[0].chains[0].residues[5];
    residue.atoms[0].name = "C";
    named = residue.name + " A " + residue.seqid.str();
    job.use_model(model, Task::Run);
  }
  const Result rigid = job.run();
  job.check_solved(rigid);
  CHECK(any_contains(warnings_of(rigid), named));
  CHECK_FALSE(contains(read_file(job.output(".json")), job.folder.path()));
  CHECK_FALSE(job.has_refined_files());

  job.request.settings.task = Task::Refine;
  const Result refused = job.run();
  CHECK(exit_code_of(refused) == ExitCode::BadInput);
  CHECK(contains(reason_of(refused), named));
}

TEST_CASE("the time limit bounds refinement, and leaves the verdict") {
  SoakedCrystal job;
  job.request.settings.time_limit = 1e-6;
  const Result result = job.run();
  CHECK(result.verdict == Verdict::Solved);
  CHECK(exit_code_of(result) == ExitCode::OutOfResources);
  CHECK(any_contains(warnings_of(result), "time limit"));
  CHECK_FALSE(job.has_refined_files());
}

TEST_CASE("a user's PREFIX_refined file is in the way only of a job that refines") {
  SoakedCrystal job;
  create_directories(job.request.prefix.parent_path());
  const std::filesystem::path file = job.folder.write("out/job_refined.pdb", "by another program");
  CHECK(exit_code_of(job.run()) == ExitCode::BadInput);
  job.request.settings.task = Task::Validate;
  job.request.overwrite = GENERATE(false, true);
  job.check_solved(job.run());
  CHECK(read_file(file) == "by another program");
}

TEST_CASE("refined files are known without their record, and from those of the prefix PREFIX_refined") {
  SoakedCrystal job;
  job.run();
  remove(job.output("_run.json"));
  job.check_solved(job.run());
  job.request.prefix += "_refined";
  CHECK(contains(reason_of(job.run()), "job_refined.mtz exists"));
}

TEST_CASE("the plan of a refinement is the one that the job follows") {
  SoakedCrystal job;
  Hardware hardware(one_cpu_thread());
  const auto planned = [&] { return Json::parse(plan_json(plan_routes(load(job.request), hardware))); };
  const Json plan = planned().at("refinement");
  job.run();
  const Json run = job.json("_run.json").at("plans").back();
  CHECK(run.at("stage") == "refine");
  CHECK(run.at("gpu_bytes").get<double>() == Approx(plan.at("gpu_bytes").get<double>()).epsilon(0.02));
  CHECK(run["cards"][0].at("peak_bytes") <= run["cards"][0].at("planned_bytes"));

  job.request.models = {{job.files.search_models[0], {1}}};
  CHECK(planned().at("refinement").at("gpu_bytes").get<double>() ==
        Approx(plan.at("gpu_bytes").get<double>()).epsilon(0.2));
  job.request.settings.refine = RefineChoice::None;
  CHECK(planned().at("refinement").is_null());
}
