// What counts as finished.
#include <fstream>
#include <functional>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "service/batch/scripted_batch.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;
using testing::Counts;
using testing::read_file;
using testing::ScriptedBatch;
using testing::starts;
using testing::wait_until;

void start_and_see(ScriptedBatch& batch, const std::string& id) {
  batch.run_in_background();
  wait_until([&] { return starts(batch.folder, id) == 1; });
}

TEST_CASE("jobs that read a shared model while it was swapped run again once it is restored") {
  ScriptedBatch batch({{"a", "solved 1"}, {"b", "await go solved 2"}, {"c", "solved 3"}});
  batch.options.worker.jobs = 1;
  start_and_see(batch, "b");
  batch.folder.write("model.pdb", "other");
  batch.folder.write("go", "");
  batch.background.get();
  batch.folder.write("model.pdb", "model");
  CHECK(batch.run().tally == "3 jobs: 3 solved");
  CHECK(batch.starts_of({"a", "b", "c"}) == Counts{1, 2, 2});
}

TEST_CASE("an input that is swapped and restored within one job is noticed") {
  ScriptedBatch batch({{std::string("a"), "await go solved 1"}});
  const fs::path model = batch.folder / "model.pdb";
  std::function<void()> swap_and_restore;
  SECTION("written over, with its date put back") {
    swap_and_restore = [&] {
      const auto date = fs::last_write_time(model);
      batch.folder.write("model.pdb", "other");
      fs::last_write_time(batch.folder.write("model.pdb", "model"), date);
    };
  }
  SECTION("moved aside") {
    swap_and_restore = [&] {
      fs::rename(model, batch.folder / "aside");
      batch.folder.write("model.pdb", "other");
      fs::rename(batch.folder / "aside", model);
    };
  }
  SECTION("a link on the way to it pointed elsewhere") {
    fs::create_directory(batch.folder / "first");
    fs::rename(model, batch.folder / "first/model.pdb");
    fs::create_symlink("first", batch.folder / "current");
    fs::create_symlink("current/model.pdb", model);
    swap_and_restore = [&] {
      for (const char* target : {"second", "first"}) {
        fs::remove(batch.folder / "current");
        fs::create_symlink(target, batch.folder / "current");
      }
    };
  }
  // The kernel's file times move in ticks of up to 10 ms.
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  start_and_see(batch, "a");
  swap_and_restore();
  batch.folder.write("go", "");
  batch.background.get();
  batch.run();
  batch.run();
  CHECK(starts(batch.folder, "a") == 2);
}

TEST_CASE("a result that the batch never heard of counts only with untouched inputs and whole files") {
  const std::string script = "solved 1 await never again solved 1";
  ScriptedBatch batch({{"a", script}, {"b", script}, {"c", script}});
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  batch.run_in_background();
  for (const char* id : {"a", "b", "c"}) wait_until([&] { return fs::exists(batch.result(id)); });
  batch.folder.write("b", "other");
  batch.folder.write("b", script);
  batch.cancel = true;
  CHECK_THROWS_AS(batch.background.get(), Cancelled);
  batch.cancel = false;
  const fs::path report = batch.options.output / "c/c_report.txt";
  fs::resize_file(report, fs::file_size(report) - 1);
  CHECK(batch.run().tally == "3 jobs: 3 solved");
  CHECK(batch.starts_of({"a", "b", "c"}) == Counts{1, 2, 2});
}

TEST_CASE("a job whose file is cut short or damaged runs again, and one whose folder is copied does not") {
  ScriptedBatch batch({{"a", "solved 1"}, {"b", "solved 2"}, {"c", "solved 3"}});
  batch.run();
  const fs::path copy = batch.folder / "copy";
  fs::copy(batch.options.output, copy, fs::copy_options::recursive);
  batch.options.output = copy;
  fs::resize_file(copy / "a/a_report.html", 10);
  std::fstream(copy / "b/b_report.txt", std::ios::in | std::ios::out).seekp(-3, std::ios::end).put('1');
  CHECK(batch.run().tally == "3 jobs: 3 solved");
  CHECK(batch.starts_of({"a", "b", "c"}) == Counts{2, 2, 1});
  for (const char* name : {"a/a_report.html", "b/b_report.txt"})
    CHECK(read_file(copy / name) == read_file(batch.folder / "out 100%j" / name));
}

TEST_CASE("a job cut by the time limit runs again") {
  ScriptedBatch batch({{std::string("a"), "late uncertain 1 again solved 1"}});
  CHECK(batch.run().exit_code == ExitCode::OutOfResources);
  CHECK(starts(batch.folder, "a") == 1);
  CHECK(batch.run().exit_code == ExitCode::Solved);
}

TEST_CASE("ids that would collide as prefixes of one folder do not in a batch") {
  ScriptedBatch batch({{"x", "solved 1"}, {"x_run", "partial 2"}, {"x.json", "uncertain 3"}});
  const std::string tally = batch.run().tally;
  CHECK(tally == "3 jobs: 1 solved, 1 partial, 1 uncertain");
  CHECK(batch.run().tally == tally);
  CHECK(batch.starts_of({"x", "x_run", "x.json"}) == Counts{1, 1, 1});
}

TEST_CASE("an output folder that is absurdly deep is refused for that reason") {
  ScriptedBatch batch({{std::string("a"), "solved 1"}});
  for (int i = 0; i < 3000; ++i) batch.options.output /= "d";
  CHECK_THROWS_WITH(batch.run(), ContainsSubstring("folders deep"));
}

}  // namespace
}  // namespace sixfold
