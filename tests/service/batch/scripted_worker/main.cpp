// A worker for the tests of batches and the server. A job's data file is a script, whose words are:
//
//   await FILE      wait until that file, beside the data, exists
//   deaf            from here on, take no notice of being cancelled
//   crash           kill the process
//   lose CARD       report that the card's context is lost, and go on
//   fail CODE       end with the verdict `error` and that exit code
//   late            from here on, outputs say that the time limit was reached
//   VERDICT SCORE   write the outputs, with one blob of that score
//   again           a job's first start does what comes before this word, and later starts what follows
//
// It has cards 0 and 1, less those that rest.
// Each start adds a byte to the file named as the data, with ".starts" added.
#include <chrono>
#include <csignal>
#include <fstream>
#include <iostream>
#include <sstream>
#include <thread>

#include <fmt/format.h>
#include <sys/resource.h>

#include "sixfold/report/atomic_file.hpp"
#include "sixfold/service/batch/batch.hpp"
#include "sixfold/service/batch/job_files.hpp"
#include "sixfold/service/batch/system.hpp"

namespace {

using namespace sixfold;
namespace fs = std::filesystem;

ReportLostContext report_loss;

void write_outputs(const fs::path& prefix, const std::string& verdict, const std::string& score, bool late) {
  create_folder(prefix.parent_path());
  std::ofstream(prefix.native() + "_report.txt") << "Verdict:   \nReason:    \n\nWritten by sixfold 0.\n";
  std::ofstream(prefix.native() + "_report.html")
      << "<!DOCTYPE html>\n<html lang=\"en\">\n<head><title> · sixfold</title></head><body></body></html>\n";
  const std::string blob =
      fmt::format(R"({{"score": {}, "position": [1, 2, 3], "nearest_residue": "=<b>"}})", score);
  write_file_atomically(
      prefix.native() + ".json",
      "{\n  \"format\": 1,\n  \"version\": \"0\", " + fmt::format(R"("time_limit_reached": {}, )", late) +
          fmt::format(R"("verdict": "{}", "reason": "scripted", "llg": -12.5, "blobs": [{}]}})", verdict,
                      blob));
}

std::string script_for_this_start(const fs::path& data) {
  const std::optional<std::string> script = read_whole_file(data);
  if (!script) throw InputError(data.filename().string() + ": no such file");
  const fs::path starts = data.native() + ".starts";
  const bool is_first = !fs::exists(starts);
  std::ofstream(starts, std::ios::app) << '.';
  const std::size_t again = script->find("again");
  if (again == std::string::npos) return *script;
  return is_first ? script->substr(0, again) : script->substr(again + 5);
}

JobExit run_script(const JobWords& job, const Monitor& monitor) {
  const JobFiles files = files_of(job);
  std::istringstream script(script_for_this_start(files.inputs.front()));
  bool deaf = false;
  bool late = false;
  std::string operand;
  for (std::string word; script >> word;) {
    if (word == "deaf") {
      deaf = true;
    } else if (word == "late") {
      late = true;
    } else if (word == "crash") {
      std::raise(SIGABRT);
    } else if (script >> operand; word == "await") {
      while (!fs::exists(files.inputs.front().parent_path() / operand)) {
        if (!deaf) monitor.check_cancelled();
        monitor.progress("waiting", 0.5);
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
      }
    } else if (word == "lose") {
      report_loss(std::stoi(operand), "scripted loss");
    } else if (word == "fail") {
      return {static_cast<ExitCode>(std::stoi(operand)), "scripted failure"};
    } else {
      write_outputs(files.prefix, word, operand, late);
    }
  }
  return {};
}

}  // namespace

/// With `PLAN TASK` it is a Slurm task, and otherwise the worker.
int main(int argc, char** argv) try {
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const std::string_view last = argv[argc - 1];
  const auto start = [&](ReportLostContext report) {
    report_loss = std::move(report);
    WorkerStart started{"scripted device", 4, {0, 1}};
    if (last.starts_with("--resting-cards="))
      std::erase_if(started.cards,
                    [&](int card) { return last.find(std::to_string(card)) != std::string_view::npos; });
    return started;
  };
  if (argc < 3 || last.starts_with("--")) run_worker({start, run_script});
  run_slurm_task(argv[1], std::stoi(argv[2]), {.command = {argv[0]}, .jobs = 1});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
