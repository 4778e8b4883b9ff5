// Validations a second in a batch: the whole command, from its start to its summary.
#include <fstream>
#include <stdexcept>

#include <fmt/format.h>

#include "bench.hpp"
#include "sixfold/job/options/options.hpp"

namespace sixfold::bench {
namespace {

constexpr const char* kCase = "v_baz2b_isomorphous";
constexpr int kJobsPerThread = 10;

std::filesystem::path write_manifest(const Context& context, int jobs) {
  const std::vector<std::string> job = context.case_words(kCase, "validate");
  std::filesystem::path path = context.scratch / "jobs.tsv";
  std::ofstream manifest(path);
  manifest << "id\tdata\tmodel\n";
  for (int i = 0; i < jobs; ++i) {
    manifest << fmt::format("j{}\t{}\t{}\n", i, std::filesystem::absolute(job.at(1)).string(),
                            std::filesystem::absolute(job.at(3)).string());
  }
  return path;
}

int count_solved(const std::filesystem::path& summary) {
  std::ifstream table(summary);
  int solved = 0;
  for (std::string row; std::getline(table, row);) solved += row.find("\tsolved\t") == row.find('\t') ? 1 : 0;
  return solved;
}

void time_batch(Context& context) {
  const int threads = context.hardware.threads > 0 ? context.hardware.threads : available_threads();
  const int jobs = context.small ? 2 : kJobsPerThread * threads;
  const std::filesystem::path output = context.scratch / "batch";
  std::vector<std::string> words = hardware_words(context.hardware);
  words.insert(words.begin(),
               {"batch", write_manifest(context, jobs), "--command", "validate", "-o", output});
  const double seconds = context.run_program(words);
  if (count_solved(output / "summary.tsv") != jobs)
    throw std::runtime_error("not every job of the batch was solved");
  context.report(fmt::format("{} validations of {}, with start-up and all outputs", jobs, kCase),
                 jobs / seconds, "jobs/s");
  context.report("the same command again, with nothing to do", context.run_program(words), "s");
}

const Registration registration("batch", "Validations a second in a batch", time_batch);

}  // namespace
}  // namespace sixfold::bench
