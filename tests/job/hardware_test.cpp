// The same bytes on any hardware; plans; and the screen.
#include <algorithm>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <nlohmann/json.hpp>

#include "crystal_case.hpp"
#include "sixfold/compute/cpu_device.hpp"
#include "sixfold/compute/gpu_device.hpp"
#include "sixfold/job/load.hpp"
#include "sixfold/job/plans.hpp"
#include "sixfold/report/run_text.hpp"

using namespace sixfold;
using namespace sixfold::testing;
using Json = nlohmann::json;

namespace {

constexpr std::uint64_t kMB = 1'000'000;

HardwareOptions virtual_cards(DeviceChoice device, int count, std::string faults = {}) {
  return {device, {}, 2, std::vector<std::uint64_t>(count, 4000 * kMB), std::move(faults)};
}

std::vector<HardwareOptions> configurations(DeviceChoice device) {
  std::vector<HardwareOptions> all;
  for (const int count : {1, 2, 3, 4, 7}) all.push_back(virtual_cards(device, count));
  all.push_back({device, {}, 2, {6000 * kMB, 1000 * kMB, kMB / 10, 3000 * kMB}});
  for (const char* faults : {"delay:0@1,delay:2@2", "fail:1@2,oom:3", "fail:0@3"})
    all.push_back(virtual_cards(device, 4, faults));
  return all;
}

void check_same_files(const std::map<std::string, std::string>& found,
                      const std::map<std::string, std::string>& expected) {
  REQUIRE(found.size() == expected.size());
  for (const auto& [name, bytes] : expected) {
    INFO(name);
    CHECK((found.at(name) == bytes));
  }
}

void check_cards(const Json& cards, const HardwareOptions& options, bool is_search) {
  int failed = 0;
  int working = 0;
  for (const Json& card : cards) {
    CHECK(card.at("peak_bytes") <= card.at("planned_bytes"));
    CHECK(card.at("planned_bytes") <= card.at("budget_bytes"));
    failed += card.at("fault").is_null() ? 0 : 1;
    working += card.at("items") > 0 ? 1 : 0;
  }
  // One GPU ends a small validation sooner than a second is set up, so no fault on a second can show.
  const bool is_spread = is_search || options.device == DeviceChoice::Cpu;
  CHECK((failed > 0) == options.faults.starts_with(is_spread ? "fail" : "fail:0"));
  if (is_search && options.virtual_cards.size() > 1) CHECK(working > 1);
}

void check_same_bytes(const std::vector<HardwareOptions>& others, DeviceChoice device) {
  // GPUs share out only work that takes some milliseconds.
  const bool on_gpu = device == DeviceChoice::Gpu;
  CrystalCase job(small_recipe(on_gpu ? "P 31 2 1" : "P 31", {{on_gpu ? 150 : 40, 2}}));
  if (on_gpu) job.request.settings.depth = Depth::Full;
  if (on_gpu) job.request.settings.resolution = 3;
  const bool is_search = GENERATE(true, false);
  if (!is_search) job.use_model(*job.crystal.placed_model, Task::Validate);
  job.check_solved(job.run({device, {}, 1}));
  const auto expected = job.result_files();
  CHECK(expected.size() == 11);
  for (const HardwareOptions& options : others) {
    INFO(options.virtual_cards.size()
         << " cards, " << options.threads << " threads " << options.faults << options.instruction_set);
    job.run(options);
    check_same_files(job.result_files(), expected);
    check_cards(Json::parse(read_file(job.output("_run.json"))).at("cards"), options, is_search);
  }
}

void skip_without_a_gpu() {
  if (const GpuCensus census = count_gpus(); census.count == 0) SKIP("no GPU: " << census.why_none);
}

/// Three strangers and a file that is no model.
std::filesystem::path write_library(const CrystalCase& job) {
  create_directories(job.folder / "library");
  for (const int seed : {11, 12, 13}) {
    SimulationRecipe recipe = small_recipe("P 1", {{.residues = 45}});
    recipe.seed = seed;
    job.write_model(*simulate_crystal(recipe).search_models[0], "library/a" + std::to_string(seed) + ".pdb");
  }
  job.folder.write("library/=broken.pdb", "This is no model.\n");
  return job.folder / "library";
}

Result screen(const CrystalCase& job, const std::filesystem::path& library,
              const HardwareOptions& options = one_cpu_thread()) {
  Hardware hardware(options);
  Request request = job.request;
  request.models.clear();
  request.library = library;
  Result result = run_request(request, hardware);
  UNSCOPED_INFO(reason_of(result));
  return result;
}

}  // namespace

TEST_CASE("outputs have the same bytes on any cards, with any budgets, delays and failures") {
  check_same_bytes(configurations(DeviceChoice::Cpu), DeviceChoice::Cpu);
}

TEST_CASE("outputs have the same bytes for any thread count and instruction set") {
  std::vector<HardwareOptions> others{{DeviceChoice::Cpu, {}, 2}, {DeviceChoice::Cpu, {}, 5}};
  for (const std::string& set : instruction_sets()) others.push_back({DeviceChoice::Cpu, {}, 1, {}, {}, set});
  check_same_bytes(others, DeviceChoice::Cpu);
}

TEST_CASE("a GPU's outputs have the same bytes on any virtual cards", "[gpu]") {
  skip_without_a_gpu();
  check_same_bytes(configurations(DeviceChoice::Gpu), DeviceChoice::Gpu);
}

TEST_CASE("with no GPU left, auto finishes on the CPU and gpu gives up", "[gpu]") {
  skip_without_a_gpu();
  const CrystalCase job(small_recipe());
  job.check_solved(job.run(virtual_cards(DeviceChoice::Auto, 1, "fail:0@2")));
  CHECK(exit_code_of(job.run(virtual_cards(DeviceChoice::Gpu, 1, "fail:0@2"))) == ExitCode::OutOfResources);
}

TEST_CASE("a GPU gives the CPU's answer with each transform", "[gpu]") {
  skip_without_a_gpu();
  using Kind = TransformMethod::Kind;
  CrystalCase job(small_recipe());
  job.request.settings.transform =
      GENERATE(TransformMethod{}, TransformMethod{Kind::Fp64}, TransformMethod{Kind::Int8, 8});
  const Result result = job.run({DeviceChoice::Gpu});
  job.check_solved(result);
  CHECK(std::abs(*result.llg / *job.run().llg - 1) < 0.01);
}

TEST_CASE("a job too large for its card is turned away, with the bytes that it needs") {
  const CrystalCase job(small_recipe());
  const Result result = job.run({DeviceChoice::Cpu, {}, 1, {kMB / 10}});
  CHECK(exit_code_of(result) == ExitCode::OutOfResources);
  CHECK(contains(reason_of(result), "bytes"));
  CHECK(Json::parse(read_file(job.output(".json"))).at("verdict") == "error");
}

TEST_CASE("a cancelled job leaves no file") {
  const CrystalCase job(small_recipe());
  const std::string step = GENERATE("reading", "refinement", "maps");
  std::atomic<bool> cancel = false;
  const Monitor monitor{
      [&](std::string_view now, double) { cancel = cancel || now == step; }, {}, {}, &cancel};
  CHECK_THROWS_AS(job.run(one_cpu_thread(), monitor), Cancelled);
  CHECK(job.result_files().empty());
}

TEST_CASE("the plan is the one that the job follows") {
  const CrystalCase job(small_recipe());
  const HardwareOptions options{DeviceChoice::Cpu, {}, 1, {4000 * kMB, 2000 * kMB, kMB / 10}};
  Hardware hardware(options);
  const RoutePlans plans = plan_routes(load(job.request), hardware);
  CHECK_FALSE(exists(job.request.prefix.parent_path()));
  CHECK(contains(plan_text(plans), "left out"));
  const Json plan = Json::parse(plan_json(plans));
  CHECK(plan.at("beside").is_boolean());
  REQUIRE(plan.at("cards").size() == 3);
  CHECK(plan["cards"][0].at("budget_bytes") == 3200 * kMB);
  CHECK(plan["cards"][0].at("validation_engines") >= 1);
  CHECK(plan["cards"][1].at("transform") == true);
  CHECK(plan["cards"][2].at("transform") == false);

  job.run(options);
  const Json run = Json::parse(read_file(job.output("_run.json")));
  CHECK(run.at("gpu_bytes") == plan.at("gpu_bytes"));
  CHECK(run.at("seconds").at("search") <= run.at("seconds").at("total"));
  for (int card = 0; card < 3; ++card)
    CHECK(run["cards"][card].at("engines") == plan["cards"][card].at("engines"));
}

TEST_CASE("a screen ranks the right model first, lists what it cannot read, and solves the crystal") {
  CrystalCase job(small_recipe("P 1 21 1"));
  const std::filesystem::path library = write_library(job);
  copy_file(job.files.search_models[0], library / "own.pdb");
  job.check_solved(screen(job, library));
  const std::string table = read_file(job.output("_screen.tsv"));
  CHECK(table.starts_with("rank\tmodel\tllg\ttfz\t"));
  CHECK(contains(table, "\n1\town.pdb\t"));
  CHECK(contains(table, "\n4\ta1"));
  CHECK(contains(table, "\t'=broken.pdb\t\t\t\t\tskipped: "));
  CHECK_FALSE(contains(table, job.folder.path()));

  const auto expected = job.result_files();
  screen(job, library, virtual_cards(DeviceChoice::Cpu, 3));
  check_same_files(job.result_files(), expected);

  job.request.settings.time_limit = 1e-6;
  CHECK(exit_code_of(screen(job, library)) == ExitCode::OutOfResources);
  CHECK(contains(read_file(job.output("_screen.tsv")), "own.pdb\t\t\t\t\tskipped: the time limit"));
}

TEST_CASE("a screen of strangers is not solved") {
  const CrystalCase job(small_recipe("P 1 21 1"));
  const Verdict verdict = screen(job, write_library(job)).verdict;
  CHECK((verdict == Verdict::NoSolution || verdict == Verdict::Uncertain));
}

TEST_CASE("a screen overwrites no input, and leaves no earlier ranking") {
  CrystalCase job(small_recipe("P 1 21 1"));
  const std::filesystem::path library = write_library(job);
  create_directories(job.request.prefix.parent_path());
  SECTION("the ranking's name is that of the data") {
    copy_file(job.files.data, job.output("_screen.tsv"));
    job.request.data = job.output("_screen.tsv");
    CHECK(exit_code_of(screen(job, library)) == ExitCode::BadInput);
    CHECK((read_file(job.request.data) == read_file(job.files.data)));
  }
  SECTION("the data cannot be read") {
    job.folder.write("out/job_screen.tsv", "rank\tmodel\tllg\ttfz\tspace_group\tresidues\tnote\n1\tm.pdb\n");
    job.request.data = job.folder / "absent.mtz";
    CHECK(exit_code_of(screen(job, library)) == ExitCode::BadInput);
    CHECK_FALSE(exists(job.output("_screen.tsv")));
  }
  SECTION("there is no library") {
    CHECK(exit_code_of(screen(job, job.folder / "absent")) == ExitCode::BadInput);
    CHECK_FALSE(exists(job.output("_screen.tsv")));
  }
}
