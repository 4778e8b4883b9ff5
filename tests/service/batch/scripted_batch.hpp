// A batch of jobs for the scripted worker.
#pragma once

#include <future>
#include <map>

#include <catch2/catch_test_macros.hpp>

#include "service/batch/scripted_worker/scripts.hpp"
#include "sixfold/service/batch/batch.hpp"
#include "sixfold/service/batch/fields.hpp"

namespace sixfold::testing {

/// Each job's id is also the name of its data file, which holds its script.
class ScriptedBatch {
 public:
  explicit ScriptedBatch(const std::map<std::string, std::string>& scripts,
                         const std::string& more_rows = "") {
    std::string manifest = "id\tdata\tmodel\toptions\n";
    for (const auto& [id, script] : scripts) {
      folder.write(id, script);
      manifest.append(id).append("\t").append(id).append("\tmodel.pdb\n");
    }
    folder.write("model.pdb", "model");
    options = {.manifest = folder.write("jobs.tsv", manifest + more_rows),
               .output = folder / "out 100%j",
               .worker = {.command = {SCRIPTED_WORKER}, .jobs = 3}};
    monitor_.cancel = &cancel;
    monitor_.on_message = [this](std::string_view line) {
      if (line.starts_with("submitted array ")) array = std::stoi(std::string(line.substr(16)));
    };
  }
  ~ScriptedBatch() { cancel = true; }
  ScriptedBatch(const ScriptedBatch&) = delete;
  ScriptedBatch& operator=(const ScriptedBatch&) = delete;

  BatchResult run() const { return run_batch(options, monitor_); }
  void run_in_background() {
    background = std::async(std::launch::async, [this] { return run(); });
  }
  std::string summary() const { return read_file(options.output / "summary.tsv"); }
  std::filesystem::path result(const std::string& id) const { return options.output / id / (id + ".json"); }
  std::vector<std::size_t> starts_of(const Fields& ids) const {
    std::vector<std::size_t> counts;
    for (const std::string& id : ids) counts.push_back(starts(folder, id));
    return counts;
  }

  /// Only ever the cluster of .ci/slurm.sh: tests do not belong on a real one.
  void use_slurm() {
    constexpr const char* kConfiguration = "/run/sixfold-slurm/slurm.conf";
    if (!std::filesystem::exists(kConfiguration)) SKIP("no test cluster; .ci/slurm.sh starts one");
    setenv("SLURM_CONF", kConfiguration, 1);
    options.slurm = {.task_command = {SCRIPTED_WORKER}, .jobs_per_task = 3};
  }

  ScratchFolder folder;
  BatchOptions options;
  std::atomic<bool> cancel = false;
  std::atomic<int> array = 0;

 private:
  Monitor monitor_;

 public:
  std::future<BatchResult> background;
};

using Counts = std::vector<std::size_t>;

}  // namespace sixfold::testing
