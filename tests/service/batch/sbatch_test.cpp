// Sites and shells that set Slurm up in their own way, played by scripts.
#include <cstdlib>
#include <string>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "service/batch/scripted_batch.hpp"

namespace sixfold {
namespace {

/// Puts first on PATH an sbatch that runs each task before it answers, and an squeue with nothing to list.
/// A task whose jobs include `huge` is lost before it starts, as if it were over its memory.
class MockSlurm {
 public:
  MockSlurm(testing::ScriptedBatch& batch, int max_array_size) : old_path_(std::getenv("PATH")) {
    add("squeue", "");
    add("sbatch", "limit=" + std::to_string(max_array_size) + R"sh(
here=$(dirname "$0")
env | grep ^SBATCH_ | sort >"$here/variables"
for word; do
  case $word in --array=0-*) last=${word#*=0-} ;; esac
done
if [ "$last" -ge $limit ]; then
  echo "sbatch: error: Batch job submission failed: Invalid job array specification" >&2
  exit 1
fi
for task in $(seq 0 "$last"); do
  grep -q "^$task[[:space:]]huge" "${word%.sh}.plan" || SLURM_ARRAY_TASK_ID=$task sh "$word" >&2
done
echo 7
)sh");
    setenv("PATH", (folder_.path().string() + ":" + old_path_).c_str(), 1);
    batch.options.slurm = {.task_command = {SCRIPTED_WORKER}};
  }
  ~MockSlurm() { setenv("PATH", old_path_.c_str(), 1); }
  MockSlurm(const MockSlurm&) = delete;
  MockSlurm& operator=(const MockSlurm&) = delete;

  std::string variables() const { return testing::read_file(folder_ / "variables"); }

 private:
  void add(const char* name, const std::string& script) const {
    std::filesystem::permissions(folder_.write(name, "#!/bin/sh\n" + script),
                                 std::filesystem::perms::owner_all);
  }

  testing::ScratchFolder folder_;
  std::string old_path_;
};

TEST_CASE("sbatch gets the user's variables, but for those that would defeat the array") {
  using Catch::Matchers::ContainsSubstring;
  testing::ScriptedBatch batch({{std::string("a"), "solved 1"}});
  const MockSlurm slurm(batch, 1001);
  const Fields names{"SBATCH_WAIT", "SBATCH_ARRAY_INX", "SBATCH_WAIT_ALL_NODES", "SBATCH_ACCOUNT"};
  for (const std::string& name : names) setenv(name.c_str(), "1", 1);
  CHECK(batch.run().exit_code == ExitCode::Solved);
  for (const std::string& name : names) unsetenv(name.c_str());
  CHECK_THAT(slurm.variables(),
             ContainsSubstring("SBATCH_ACCOUNT=1") && ContainsSubstring("SBATCH_WAIT_ALL_NODES=1"));
  CHECK_THAT(slurm.variables(), !ContainsSubstring("SBATCH_WAIT=") && !ContainsSubstring("SBATCH_ARRAY_INX"));
}

TEST_CASE("an array too large for the cluster gets fewer tasks") {
  testing::ScriptedBatch batch(
      {{"a", "solved 1"}, {"b", "solved 1"}, {"c", "solved 1"}, {"d", "solved 1"}, {"e", "solved 1"}});
  const MockSlurm slurm(batch, 2);
  batch.options.slurm->jobs_per_task = 1;
  CHECK(batch.run().tally == "5 jobs: 5 solved");
  CHECK(batch.starts_of({"a", "b", "c", "d", "e"}) == testing::Counts{1, 1, 1, 1, 1});
}

TEST_CASE("a resubmission past the cluster's limit still gets every job that can finish done") {
  testing::ScriptedBatch batch({{"huge", "solved 1"}, {"i", "solved 1"}, {"j", "solved 1"}});
  const MockSlurm slurm(batch, 2);
  CHECK_THROWS_WITH(batch.run(), Catch::Matchers::ContainsSubstring("none of the 1 jobs left"));
  CHECK(batch.starts_of({"huge", "i", "j"}) == testing::Counts{0, 1, 1});
}

}  // namespace
}  // namespace sixfold
