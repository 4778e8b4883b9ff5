// Whole processes on real data, and the steps that cctbx is compared on.
#include <algorithm>
#include <fstream>
#include <future>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "rig.hpp"
#include "sixfold/io/read_model.hpp"
#include "sixfold/io/read_reflections.hpp"
#include "sixfold/job/options/options.hpp"
#include "sixfold/mr/rigid_body/fits.hpp"
#include "sixfold/mr/rigid_body/poses.hpp"

namespace sixfold::bench {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

struct Timing {
  double process = INFINITY;
  nlohmann::json run;
  std::string verdict;

  double stage(const char* name) const { return run["seconds"][name]; }
};

/// The faster of two runs, since the first may fill the system's caches. A long one is not repeated.
Timing time_job(const Context& context, Words words, const Words& options) {
  constexpr double kLongRunSeconds = 10;
  const fs::path prefix = context.scratch / "job";
  words.insert(words.end(), options.begin(), options.end());
  words.insert(words.end(), {"-o", prefix});
  Timing best;
  const auto run = [&] {
    const double seconds = context.run_program(words);
    if (seconds >= best.process) return;
    best = {seconds, nlohmann::json::parse(std::ifstream(prefix.string() + "_run.json")),
            nlohmann::json::parse(std::ifstream(prefix.string() + ".json"))["verdict"]};
  };
  run();
  if (!context.small && best.process <= kLongRunSeconds) run();
  return best;
}

std::vector<std::string> search_cases(const Context& context) {
  std::vector<std::string> names;
  if (context.corpus.empty()) throw Skip{"it needs --corpus"};
  for (const fs::directory_entry& folder : fs::directory_iterator(context.corpus)) {
    std::ifstream file(folder.path() / "case.json");
    if (!file) continue;
    const std::string kind = nlohmann::json::parse(file)["kind"];
    if (kind != "negative" && kind != "fragment" && kind != "validation")
      names.push_back(folder.path().filename());
  }
  if (names.empty()) throw Skip{"--corpus holds no case"};
  std::ranges::sort(names);
  return names;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void corpus(Context& context) {
  std::vector<double> processes;
  std::vector<double> searches;
  for (const std::string& name : search_cases(context)) {
    const Timing timing = time_job(context, context.case_words(name, "mr"), hardware_words(context.hardware));
    processes.push_back(timing.process);
    searches.push_back(timing.stage("search"));
    context.report(fmt::format("{} ({}; search {:.3f} s)", name, timing.verdict, searches.back()),
                   timing.process, "s");
    if (context.small) break;
  }
  context.report("median of the whole process", median(processes), "s");
  context.report("median of the search stage", median(searches), "s");
}

void whole_jobs(Context& context) {
  const Timing validation = time_job(context, context.case_words("v_baz2b_isomorphous", "validate"),
                                     hardware_words(context.hardware));
  context.report("validate v_baz2b_isomorphous: " + validation.verdict, validation.process, "s");
  context.report("its host memory", validation.run["host_peak_bytes"].get<double>() / 1e6, "MB");
  if (context.small) return;
  Words options = hardware_words(context.hardware);
  options.insert(options.end(), {"--depth", "full", "--try-space-groups", "none"});
  const Timing full = time_job(context, context.case_words("unc45_3now_af", "mr"), options);
  context.report("unc45_3now_af --depth full --try-space-groups none: " + full.verdict, full.process, "s");
}

/// Amdahl's law, solved for the serial share.
void report_speed_up(Context& context, const std::string& what, double one, double many, int count) {
  context.report(what + ": speed-up of the search stage", one / many, "times");
  context.report(what + ": serial share", 100 * (count * many / one - 1) / (count - 1), "%");
}

/// The mean over separate processes, which share nothing but the hardware: its caches, clock and cores.
double search_seconds_side_by_side(const Context& context, const Words& job, int count) {
  std::vector<std::future<double>> runs;
  runs.reserve(count);
  for (int i = 0; i < count; ++i) {
    Context own = context;
    own.scratch /= std::to_string(i);
    own.small = true;
    runs.push_back(std::async(std::launch::async, [own, &job] {
      return time_job(own, job, {"--device", "cpu", "--threads", "1"}).stage("search");
    }));
  }
  double sum = 0;
  for (std::future<double>& run : runs) sum += run.get();
  return sum / count;
}

void cards(Context& context) {
  Words job = context.case_words("toxd_bpti", "mr");
  if (!context.small) job.insert(job.end(), {"--depth", "full"});
  const auto search_seconds = [&](const Words& words, const Words& options) {
    return time_job(context, words, options).stage("search");
  };
  if (count_gpus().count > 0 && context.hardware.device != DeviceChoice::Cpu) {
    Words large = context.case_words("kcsa_fab_3stz", "mr");
    large.insert(large.end(), {"--depth", "full", "--device", "gpu"});
    const double one = search_seconds(large, {});
    context.report("kcsa_fab_3stz --depth full on one GPU: search stage", one, "s");
    context.report("on four virtual cards, against that",
                   search_seconds(large, {"--virtual-cards", "4"}) / one, "times as long");
  }
  if (available_threads() < 4) throw Skip{"the CPU's part needs four cores"};
  const double one = search_seconds(job, {"--device", "cpu", "--threads", "1"});
  context.report("toxd_bpti --depth full on one thread: search stage", one, "s");
  report_speed_up(context, "four cards of one thread", one,
                  search_seconds(job, {"--device", "cpu", "--threads", "4", "--virtual-cards", "4"}), 4);
  const int threads = available_threads();
  report_speed_up(context, fmt::format("{} threads", threads), one, search_seconds(job, {"--device", "cpu"}),
                  threads);
  context.report(fmt::format("{} unrelated jobs of one thread: the most that the machine gives", threads),
                 threads * one / search_seconds_side_by_side(context, job, threads), "times");
}

void screen(Context& context) {
  const fs::path library = context.scratch / "library";
  fs::create_directory(library);
  int models = 0;
  for (const std::string& name : search_cases(context)) {
    const nlohmann::json description =
        nlohmann::json::parse(std::ifstream(context.case_folder(name) / "case.json"));
    for (const nlohmann::json& model : description["models"]) {
      const std::string file = model["file"];
      if (context.small && models == 2) break;
      fs::copy_file(context.case_folder(name) / file, library / fmt::format("{}_{}", name, file));
      ++models;
    }
  }
  const Timing timing =
      time_job(context, {"screen", context.case_words("hewl_p43212", "mr")[1], "--library", library},
               hardware_words(context.hardware));
  std::ifstream table(context.scratch / "job_screen.tsv");
  int ranked = -1;
  for (std::string line; std::getline(table, line);) ranked += line.starts_with('\t') ? 0 : 1;
  context.report(
      fmt::format("ranking {} models ({} more are too large) against hewl_p43212", ranked, models - ranked),
      ranked / timing.stage("rank"), "models/s");
  context.report("the whole process, with the best model's search", timing.process, "s");
}

/// The whole reference model to 3 Å, for comparison with cctbx.
void one_core(Context& context) {
  constexpr double kResolution = 3;
  context.hardware = {DeviceChoice::Cpu, {}, 1};
  Rig rig(context);
  const Words words = context.case_words("rnase_sa3", "mr");
  const fs::path folder = context.case_folder("rnase_sa3");
  const ReflectionData data = read_reflections(words[1]).data;
  const ModelFile reference = read_model(
      folder / nlohmann::json::parse(std::ifstream(folder / "case.json"))["reference"].get<std::string>());
  std::vector<std::string> notes;
  const Body body = make_body(*reference.structure, reference.name, AtomChoice::Polymer, notes);
  const Crystal crystal(data, prepare_observations(data, rig.threads()), SpaceGroupChoice::None, kResolution,
                        {});
  LikelihoodTarget target = crystal.full_target(ReflectionChoice::All);
  context.report("the transform, made once",
                 best_time(3, [&] { target.bodies = {table_of(body, kResolution, rig.threads())}; }), "s");

  Pose truth = pose_of(0, body.to_body_frame.inverse(), data.cell);
  truth.scattering_fraction = 0.9F;
  std::vector<Pose> items(7, truth);
  Random random(1);
  for (Pose& item : std::span(items).subspan(1)) item.rotation = random_orientation(random);
  const TranslationSearch search{MapGrids(data.cell, *data.space_group).grid(false, kResolution / 3), 1, 4};
  std::vector<TranslationPeakFound> peaks(items.size() * search.peaks);
  context.report("a translation function, sampled at d/3",
                 best_time(5, [&] { rig.engine().translate(target, search, items, peaks); }) / 7, "s");

  gemmi::Transform start = body.to_body_frame.inverse();
  const gemmi::Vec3 axis = gemmi::Vec3(1, 2, 3).normalized() * std::sin(gemmi::rad(1.0));
  start.mat = rotation_of({static_cast<float>(std::cos(gemmi::rad(1.0))), static_cast<float>(axis.x),
                           static_cast<float>(axis.y), static_cast<float>(axis.z)})
                  .multiply(start.mat);
  start.vec += gemmi::Vec3(2, -1, 2).normalized() * 0.5;
  Fit fit;
  context.report("a rigid-body fit from 2° and 0.5 Å away",
                 best_time(5,
                           [&] {
                             fit = {{pose_of(0, start, data.cell)}};
                             fit.poses[0].scattering_fraction = truth.scattering_fraction;
                             rig.engine().fit(target, fit_options(target.limit, 30), {&fit, 1});
                           }),
                 "s");
  double squares = 0;
  const auto at = [&](const Pose& pose, const gemmi::Vec3& x) {
    return rotation_of(pose.rotation).multiply(x) +
           data.cell.orth.mat.multiply(gemmi::Vec3(pose.centre[0], pose.centre[1], pose.centre[2]));
  };
  for (const gemmi::Vec3& x : body.trace) squares += at(fit.poses[0], x).dist_sq(at(truth, x));
  context.report("its distance from the reference at the end",
                 std::sqrt(squares / static_cast<double>(body.trace.size())), "Å");
  const Timing whole = time_job(context, words, hardware_words(context.hardware));
  context.report("the whole `mr` run: " + whole.verdict, whole.process, "s");
}

const Registration all_cases("corpus", "Molecular replacement on each case, as a whole process", corpus);
const Registration jobs("jobs", "A validation and a full search, as whole processes", whole_jobs);
const Registration spread("cards", "One job on more cards and more threads", cards);
const Registration ranking("screen", "Ranking the corpus's models against one data set", screen);
const Registration single("one-core", "rnase_sa3 on one CPU core", one_core);

}  // namespace
}  // namespace sixfold::bench
