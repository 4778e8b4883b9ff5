// sixfold-bench: runs the registered benchmarks, and prints a table and JSON.
#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <map>

#include <CLI/CLI.hpp>
#include <fcntl.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.hpp"
#include "sixfold/core/stopwatch.hpp"
#include "sixfold/job/options/options.hpp"

namespace sixfold::bench {
namespace {

namespace fs = std::filesystem;

struct Benchmark {
  std::string description;
  std::function<void(Context&)> run;
};

std::map<std::string, Benchmark>& benchmarks() {
  static std::map<std::string, Benchmark> all;
  return all;
}

/// False if it failed.
bool run_one(const std::string& name, Context context, nlohmann::ordered_json& json) {
  fmt::print("\n{}: {}\n", name, benchmarks().at(name).description);
  std::string pattern = (fs::temp_directory_path() / "sixfold-bench-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make a folder like " + pattern);
  context.scratch = pattern;
  context.report = [&](const std::string& what, double value, const std::string& unit) {
    fmt::print("  {:<68} {:>11.4g} {}\n", what, value, unit);
    std::fflush(stdout);
    json[name]["figures"].push_back({{"what", what}, {"value", value}, {"unit", unit}});
  };
  bool sound = true;
  try {
    benchmarks().at(name).run(context);
  } catch (const Skip& skip) {
    fmt::print("  skipped: {}\n", skip.reason);
    json[name]["skipped"] = skip.reason;
  } catch (const std::exception& error) {
    fmt::print("  failed: {}\n", error.what());
    json[name]["failed"] = error.what();
    sound = false;
  }
  fs::remove_all(context.scratch);
  return sound;
}

int run(int argc, char** argv) {
  Context context;
  context.program = fs::read_symlink("/proc/self/exe").parent_path() / "sixfold";
  std::vector<std::string> names;
  std::vector<std::string> known;
  std::string list = "Benchmarks:\n";
  for (const auto& [name, benchmark] : benchmarks()) {
    known.push_back(name);
    list += fmt::format("  {}: {}\n", name, benchmark.description);
  }
  std::string json_path;
  CLI::App app("Times sixfold's kernels and whole jobs");
  app.footer(list);
  app.add_option("BENCHMARK", names, "Those to run; all by default")->check(CLI::IsMember(known));
  app.add_option("--json", json_path, "Also write the figures to this file");
  app.add_option("--corpus", context.corpus, "A folder of cases with real data")->envname("SIXFOLD_CORPUS");
  app.add_option("--campaign", context.campaign,
                 "A folder with MTZ files of one crystal form, and its model");
  app.add_flag("--small", context.small, "Use small sizes, only to see that the benchmarks run");
  add_hardware_options(app, context.hardware);
  CLI11_PARSE(app, argc, argv);

  nlohmann::ordered_json json;
  bool sound = true;
  for (const std::string& name : names.empty() ? known : names) sound = run_one(name, context, json) && sound;
  if (!json_path.empty() && !(std::ofstream(json_path) << json.dump(2) << '\n'))
    throw std::runtime_error("cannot write " + json_path);
  return sound ? 0 : 1;
}

}  // namespace

Registration::Registration(const char* name, const char* description, std::function<void(Context&)> run) {
  benchmarks()[name] = {description, std::move(run)};
}

fs::path Context::case_folder(const std::string& name) const {
  if (corpus.empty() || !fs::exists(corpus / name / "case.json"))
    throw Skip{"it needs the case " + name + " in --corpus"};
  return corpus / name;
}

std::vector<std::string> Context::case_words(const std::string& name, const std::string& task) const {
  const fs::path folder = case_folder(name);
  const nlohmann::json description = nlohmann::json::parse(std::ifstream(folder / "case.json"));
  std::vector<std::string> words{task, folder / description["data"].get<std::string>()};
  for (const nlohmann::json& model : description["models"]) {
    std::string spec = fmt::format("{},copies={}", (folder / model["file"].get<std::string>()).string(),
                                   model["copies"].get<int>());
    const char* error = model.contains("rms") && model["rms"].is_number() ? "rms" : "identity";
    if (model.contains(error) && model[error].is_number())
      spec += fmt::format(",{}={}", error, model[error].get<double>());
    words.insert(words.end(), {"--model", spec});
  }
  return words;
}

double Context::run_program(const std::vector<std::string>& words) const {
  std::vector<std::string> all{program.string()};
  all.insert(all.end(), words.begin(), words.end());
  std::vector<char*> arguments(all.size() + 1);
  std::ranges::transform(all, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t silence;
  posix_spawn_file_actions_init(&silence);
  for (const int descriptor : {1, 2})
    posix_spawn_file_actions_addopen(&silence, descriptor, "/dev/null", O_WRONLY, 0);
  const Stopwatch watch;
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &silence, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&silence);
  int status = 0;
  if (error != 0 || waitpid(child, &status, 0) != child)
    throw std::runtime_error("cannot run " + program.string());
  const int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  if (code != 0 && code != 3 && code != 4)
    throw std::runtime_error(fmt::format("sixfold {} ended with {}", words.front(), code));
  return watch.seconds();
}

Times best_times(int repeats, const std::function<void()>& work) {
  Times best;
  for (int i = 0; i < repeats; ++i) {
    const std::clock_t start = std::clock();
    const Stopwatch watch;
    work();
    best.seconds = std::min(best.seconds, watch.seconds());
    best.cpu_seconds = std::min(best.cpu_seconds, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return best;
}

double best_time(int repeats, const std::function<void()>& work) { return best_times(repeats, work).seconds; }

}  // namespace sixfold::bench

int main(int argc, char** argv) {
  try {
    return sixfold::bench::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "sixfold-bench: %s\n", error.what());
    return 1;
  }
}
