#include "sixfold/service/batch/batch.hpp"

#include <map>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "service/batch/scripted_batch.hpp"
#include "sixfold/service/batch/fields.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;
using testing::Counts;
using testing::read_file;
using testing::ScriptedBatch;
using testing::starts;
using testing::wait_until;

TEST_CASE("a crash costs only the guilty job") {
  ScriptedBatch batch({{"a", "await never again solved 1"},
                       {"b", "await a.starts crash"},
                       {"c", "solved 2"},
                       {"d", "solved 3"}});
  const BatchResult result = batch.run();
  CHECK(result.tally == "4 jobs: 3 solved, 1 error");
  CHECK(result.exit_code == ExitCode::Internal);
  CHECK(batch.starts_of({"a", "b"}) == Counts{2, 2});
  CHECK_THAT(read_file(batch.result("b")), ContainsSubstring("killed its worker twice"));
}

TEST_CASE("a job whose worker dies just after its result is not repeated") {
  ScriptedBatch batch({{std::string("a"), "solved 1 crash"}});
  CHECK(batch.run().exit_code == ExitCode::Solved);
  CHECK(starts(batch.folder, "a") == 1);
}

TEST_CASE("bad input is final, and other failures are tried alone and on the next run") {
  ScriptedBatch batch({{"bad", "fail 2"}, {"full", "fail 5"}, {"once", "fail 5 again no_solution 0"}},
                      "missing\tmissing\tmodel.pdb\ntypo\tbad\tmodel.pdb\t--detph "
                      "full\nastray\tbad\tmodel.pdb\t-o elsewhere\n");
  const BatchResult result = batch.run();
  CHECK(result.tally == "6 jobs: 1 no_solution, 5 error");
  CHECK(result.exit_code == ExitCode::OutOfResources);
  CHECK(batch.starts_of({"bad", "full", "once"}) == Counts{1, 2, 2});
  CHECK_THAT(read_file(batch.result("typo")), ContainsSubstring("--detph"));

  batch.folder.write("missing", "solved 1");
  CHECK(batch.run().tally == "6 jobs: 1 solved, 1 no_solution, 4 error");
  CHECK(batch.starts_of({"bad", "full", "once"}) == Counts{1, 4, 2});
}

TEST_CASE("a rerun does only what has changed") {
  const Fields ids{"a", "b", "c", "d", "e"};
  ScriptedBatch batch(
      {{"a", "solved 1"}, {"b", "solved 2"}, {"c", "solved 3"}, {"d", "solved 4"}, {"e", "uncertain 5"}});
  CHECK(batch.run().exit_code == ExitCode::Open);
  const std::string summary = batch.summary();
  batch.folder.write("a", "solved 1");
  batch.run();
  CHECK(batch.starts_of(ids) == Counts{1, 1, 1, 1, 1});
  CHECK(batch.summary() == summary);

  const auto date = fs::last_write_time(batch.folder / "b");
  fs::last_write_time(batch.folder.write("b", "solved 9"), date);
  fs::remove(batch.options.output / "c/c_report.txt");
  fs::resize_file(batch.result("d"), 20);
  batch.run();
  CHECK(batch.starts_of(ids) == Counts{1, 2, 2, 2, 1});

  std::string manifest = read_file(batch.options.manifest);
  batch.folder.write("jobs.tsv", manifest.insert(manifest.size() - 1, "\t--depth full"));
  batch.run();
  CHECK(batch.starts_of(ids) == Counts{1, 2, 2, 2, 2});
  batch.folder.write("a.ins", "CELL");
  batch.run();
  CHECK(batch.starts_of(ids) == Counts{2, 2, 2, 2, 2});
  batch.folder.write("model.pdb", "other");
  batch.run();
  CHECK(batch.starts_of(ids) == Counts{3, 3, 3, 3, 3});
  batch.options.force = true;
  batch.run();
  CHECK(batch.starts_of(ids) == Counts{4, 4, 4, 4, 4});
  batch.options.force = false;
  fs::copy_file(batch.result("b"), batch.result("a"), fs::copy_options::overwrite_existing);
  batch.run();
  CHECK(batch.starts_of(ids) == Counts{5, 4, 4, 4, 4});
}

TEST_CASE("an interrupted batch keeps what was finished, even if it never heard of it") {
  ScriptedBatch batch({{"a", "solved 1 await never"}, {"b", "await never again solved 2"}});
  batch.run_in_background();
  wait_until([&] { return fs::exists(batch.result("a")) && starts(batch.folder, "b") == 1; });
  CHECK_THROWS_WITH(batch.run(), ContainsSubstring("another batch"));
  batch.cancel = true;
  CHECK_THROWS_AS(batch.background.get(), Cancelled);
  CHECK_THAT(batch.summary(), ContainsSubstring("b\tpending"));
  batch.cancel = false;
  CHECK(batch.run().tally == "2 jobs: 2 solved");
  CHECK(batch.starts_of({"a", "b"}) == Counts{1, 2});
}

TEST_CASE("the summary ranks the blobs of solved jobs, and keeps ids as text") {
  ScriptedBatch batch({{"=<i>#", "solved 5"}, {"-strong", "solved 70"}, {"wrong", "no_solution 900"}});
  batch.run();
  CHECK(batch.summary().starts_with("id\tverdict\t"));
  CHECK_THAT(batch.summary(),
             ContainsSubstring("\n'-strong\tsolved\t\t\t0\t-12.5\t\t\t\t1\t70.0\t0.0\t'=<b>\t"));
  CHECK_THAT(batch.summary(), ContainsSubstring("\n'=<i>#\tsolved\t\t\t0\t-12.5\t\t\t\t2\t5.0\t"));
  const std::string page = read_file(batch.options.output / "summary.html");
  CHECK_THAT(page, ContainsSubstring(R"(<a href="%3D%3Ci%3E%23/%3D%3Ci%3E%23_report.html">=&lt;i&gt;#</a>)"));
  CHECK_THAT(page, !ContainsSubstring("<i>") && !ContainsSubstring("<b>") && !ContainsSubstring("900"));
}

TEST_CASE("a batch writes only in its own folder, and replaces no input") {
  ScriptedBatch batch({{"a", "solved 1"}, {"b", "solved 1"}},
                      "c\tb\tout 100%j/c/c_model.pdb,copies=2\t--typo\n");
  fs::create_directories(batch.options.output / "c");
  fs::create_directories(batch.folder / "elsewhere");
  fs::create_symlink("../elsewhere", batch.options.output / "a");
  const fs::path input = batch.folder.write("out 100%j/c/c_model.pdb", "precious");
  CHECK(batch.run().tally == "3 jobs: 1 solved, 2 error");
  CHECK(fs::is_empty(batch.folder / "elsewhere"));
  CHECK(read_file(input) == "precious");
  fs::remove(batch.options.output / "a");
  CHECK(batch.run().tally == "3 jobs: 2 solved, 1 error");

  batch.options.manifest = batch.folder.write("out 100%j/summary.tsv", "id data model\na b c\n");
  CHECK_THROWS_WITH(batch.run(), ContainsSubstring("would replace the input"));
}

TEST_CASE("a worker that cannot start stops the batch and blames no job") {
  ScriptedBatch batch({{std::string("a"), "solved 1"}});
  batch.options.worker.command = {"false"};
  CHECK_THROWS_AS(batch.run(), ResourceError);
  CHECK_THAT(batch.summary(), ContainsSubstring("a\tpending"));
}

TEST_CASE("sbatch options that would defeat the array are refused") {
  ScriptedBatch batch({{std::string("a"), "solved 1"}});
  for (const char* option : {"--array=1-2", "-a3", "--wait", "--test", "second.tsv"}) {
    batch.options.slurm = {.sbatch_options = {option}};
    CHECK_THROWS_WITH(batch.run(), ContainsSubstring("sbatch"));
    CHECK_FALSE(fs::exists(batch.options.output));
  }
}

TEST_CASE("Slurm: what a cancelled task left is submitted again, and the summary is a local run's") {
  const std::map<std::string, std::string> scripts{{"a", "solved 1"},  {"b", "await go solved 2"},
                                                   {"c", "solved 3"},  {"d", "crash"},
                                                   {"e", "partial 4"}, {"f", "fail 2"}};
  ScriptedBatch batch(scripts);
  batch.use_slurm();
  batch.options.slurm->sbatch_options = {"--comment", "it's passed on"};
  batch.run_in_background();
  wait_until([&] { return batch.array != 0 && starts(batch.folder, "b") == 1; });
  const int first = batch.array;
  const std::string task = std::to_string(first) + "_0";
  CHECK(run_command({"squeue", "-h", "-j", task, "-o", "%k"}).output == "it's passed on\n");
  REQUIRE(run_command({"scancel", task}).succeeded);
  wait_until([&] { return batch.array != first; });
  batch.folder.write("go", "");
  CHECK(batch.background.get().tally == "6 jobs: 3 solved, 1 partial, 2 error");
  CHECK(batch.starts_of({"a", "b", "c", "d", "e", "f"}) == Counts{1, 2, 1, 2, 1, 1});

  ScriptedBatch local(scripts);
  local.folder.write("go", "");
  local.run();
  CHECK(batch.summary() == local.summary());
}

TEST_CASE("Slurm: a second run follows the first one's array, and a requeued task repeats nothing") {
  ScriptedBatch batch({{"a", "solved 1"}, {"b", "await go solved 2"}});
  batch.use_slurm();
  // As a kill would, this ends the first run and leaves its array.
  struct Killed {};
  Monitor dying;
  dying.on_message = [&](std::string_view line) {
    if (!line.starts_with("submitted array ")) return;
    batch.array = std::stoi(std::string(line.substr(16)));
    throw Killed();
  };
  CHECK_THROWS_AS(run_batch(batch.options, dying), Killed);
  const int first = batch.array;
  wait_until([&] { return starts(batch.folder, "b") == 1; });
  BatchOptions local = batch.options;
  local.slurm.reset();
  CHECK_THROWS_WITH(run_batch(local), ContainsSubstring("is still writing here"));

  batch.run_in_background();
  const std::string task = std::to_string(first) + "_0";
  REQUIRE(run_command({"scontrol", "requeue", task}).succeeded);
  // Slurm would hold a requeued task for two minutes, until the old one's revoked credential has expired.
  wait_until([&] { return run_command({"squeue", "-h", "-j", task, "-o", "%t"}).output == "PD\n"; });
  REQUIRE(run_command({"scontrol", "update", "job=" + task, "StartTime=now+3"}).succeeded);
  batch.folder.write("go", "");
  CHECK(batch.background.get().tally == "2 jobs: 2 solved");
  CHECK(batch.array == first);
  CHECK(batch.starts_of({"a", "b"}) == Counts{1, 2});
}

TEST_CASE("Slurm: refusals, tasks that never work, and interruption") {
  ScriptedBatch batch({{std::string("a"), "await never"}});
  batch.use_slurm();
  SECTION("sbatch's own complaint is shown") {
    batch.options.slurm->sbatch_options = {"--partition=absent"};
    CHECK_THROWS_WITH(batch.run(), ContainsSubstring("nvalid partition"));
  }
  SECTION("arrays are not submitted for ever") {
    batch.options.slurm->task_command = {"false"};
    CHECK_THROWS_WITH(batch.run(), ContainsSubstring("3 arrays in a row"));
    CHECK(
        fs::exists(batch.options.output / ".sixfold/slurm/logs" / (std::to_string(batch.array) + "_0.log")));
  }
  SECTION("an interruption cancels the array") {
    batch.run_in_background();
    wait_until([&] { return batch.array != 0 && starts(batch.folder, "a") == 1; });
    batch.cancel = true;
    CHECK_THROWS_AS(batch.background.get(), Cancelled);
    wait_until(
        [&] { return run_command({"squeue", "-h", "-j", std::to_string(batch.array)}).output.empty(); });
  }
}

}  // namespace
}  // namespace sixfold
