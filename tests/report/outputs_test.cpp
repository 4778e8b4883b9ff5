#include "sixfold/report/outputs.hpp"

#include <csignal>
#include <set>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <gemmi/mmread_gz.hpp>
#include <gemmi/model.hpp>
#include <nlohmann/json.hpp>
#include <sys/resource.h>
#include <unistd.h>

#include "sixfold/core/errors.hpp"
#include "sixfold/job/result.hpp"
#include "sixfold/report/atomic_file.hpp"
#include "sixfold/report/html.hpp"
#include "sixfold/report/text.hpp"
#include "support/scratch_folder.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;
using testing::read_file;
using testing::ScratchFolder;

Result result_with_one_atom(const std::string& chain_name = "A") {
  gemmi::Atom atom;
  atom.name = "CA";
  atom.element = gemmi::El::C;
  atom.pos = {1, 2, 3};
  gemmi::Residue residue;
  residue.name = "GLY";
  residue.seqid = {7, ' '};
  residue.atoms = {atom};
  auto model = std::make_shared<gemmi::Structure>();
  model->models.emplace_back(1).chains.emplace_back(chain_name).residues = {residue};

  Result result;
  result.verdict = Verdict::Uncertain;
  result.finding = SearchFinding{.verdict = Verdict::Uncertain, .rule = SearchRule::NothingPlaced};
  result.route = Route::MolecularReplacement;
  result.llg = 31.25;
  result.dataset.data.cell = {30, 40, 50, 90, 90, 90};
  result.dataset.data.space_group = gemmi::find_spacegroup_by_name("P 21 21 21");
  result.copies = {{.model = "m.pdb", .transform = {gemmi::Mat33(0, -1, 0, 1, 0, 0, 0, 0, 1), {4, 5, 6}}}};
  result.model = model;
  return result;
}

Result failed_for(const std::string& reason) {
  Result result;
  result.error_reason = reason;
  return result;
}

void write(const fs::path& prefix, const Result& result) {
  ThreadPool threads(2);
  Outputs outputs(prefix, {});
  outputs.stage(result, threads);
  outputs.commit(R"({"format": 1, "seconds": {}})");
}

std::set<std::string> names_in(const ScratchFolder& folder) {
  std::set<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder.path()))
    names.insert(entry.path().filename());
  return names;
}

/// While it lives, writing fails as on a full disk once a file has `bytes`.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

TEST_CASE("PREFIX.json has the promised keys, with null for what is unknown") {
  const auto failure = nlohmann::json::parse(result_json(failed_for("bad \xff byte")));
  CHECK(failure.at("format") == 1);
  CHECK(failure.at("verdict") == "error");
  for (const char* key : {"route", "space_group", "cell", "reindex", "llg", "tfz", "r_work", "r_free"})
    CHECK(failure.at(key).is_null());
  for (const char* key : {"copies", "alternatives", "warnings"}) CHECK(failure.at(key).is_array());

  const auto placed = nlohmann::json::parse(result_json(result_with_one_atom()));
  CHECK(placed.at("route") == "mr");
  CHECK(placed.at("space_group") == "P 21 21 21");
  CHECK(placed.at("llg") == 31.25);
  CHECK(placed.at("copies")[0].at("rotation")[0] == nlohmann::json{0, -1, 0});
  CHECK(placed.at("copies")[0].at("translation") == nlohmann::json{4, 5, 6});
}

TEST_CASE("The model files carry the cell, the group and the verdict") {
  const ScratchFolder folder;
  write(folder / "new folder/é, p", result_with_one_atom());
  for (const char* name : {"new folder/é, p_model.pdb", "new folder/é, p_model.cif"}) {
    const gemmi::Structure structure = gemmi::read_structure_gz(folder / name);
    CHECK(structure.cell.b == 40);
    CHECK(structure.spacegroup_hm == "P 21 21 21");
    CHECK(structure.get_info("_struct.title") == "sixfold verdict: uncertain");
    CHECK(structure.models.at(0).chains.at(0).residues.at(0).atoms.at(0).pos.z == 3);
  }
}

TEST_CASE("A model that does not fit the PDB format is written as mmCIF alone") {
  const ScratchFolder folder;
  write(folder / "p", result_with_one_atom("LONG"));
  CHECK(gemmi::read_structure_gz(folder / "p_model.cif").models.at(0).chains.at(0).name == "LONG");
  CHECK(!fs::exists(folder / "p_model.pdb"));
}

TEST_CASE("Nothing looks complete before the commit, and nothing is left without it") {
  const ScratchFolder folder;
  {
    ThreadPool threads(1);
    Outputs outputs(folder / "p", {});
    outputs.stage(result_with_one_atom(), threads);
    CHECK(outputs.paths().back() == folder / "p.json");
    for (const std::string& name : names_in(folder)) CHECK(name.ends_with(".partial"));
  }
  CHECK(names_in(folder).empty());
}

TEST_CASE("No file of an earlier run is left") {
  const ScratchFolder folder;
  write(folder / "p", result_with_one_atom());
  folder.write(".p_model.cif.partial", "left by a kill");
  folder.write("p_notes.txt", "the user's");
  write(folder / "p", failed_for("failed"));
  for (const std::string& name : names_in(folder)) CHECK_THAT(name, !ContainsSubstring("model"));
  CHECK(read_file(folder / "p_notes.txt") == "the user's");
  CHECK_THAT(read_file(folder / "p.json"), ContainsSubstring("failed"));
}

TEST_CASE("An input is never replaced, by whatever name it is given") {
  const ScratchFolder folder;
  const fs::path input = folder.write("p_model.pdb", "input");
  fs::create_symlink(input, folder / "link.pdb");
  for (const fs::path& name : {input, folder / "link.pdb", folder / "./p_model.pdb"})
    CHECK_THROWS_WITH(Outputs(folder / "p", {{name}}), ContainsSubstring("would replace the input"));
  CHECK(read_file(input) == "input");
}

TEST_CASE("A user's file that appears while the job runs is spared") {
  const ScratchFolder folder;
  ThreadPool threads(1);
  Outputs outputs(folder / "p", {});
  outputs.stage(result_with_one_atom(), threads);
  folder.write("p_model.pdb", "the user's");
  folder.write("p_screen.tsv", "the user's");
  CHECK_THROWS_WITH(outputs.commit("{}"),
                    ContainsSubstring("p_model.pdb") && ContainsSubstring("--overwrite"));
  CHECK_THROWS_AS(write_screen_table(folder / "p", {}, "table"), InputError);
  CHECK(names_in(folder) == std::set<std::string>{"p_model.pdb", "p_screen.tsv"});
  CHECK(read_file(folder / "p_model.pdb") == "the user's");
}

TEST_CASE("A prefix that cannot be written is refused at once") {
  const ScratchFolder folder;
  CHECK_THROWS_AS(Outputs(folder.write("file", "") / "p", {}), InputError);
  CHECK_THROWS_AS(Outputs(folder / "out/", {}), InputError);
  CHECK_THROWS_AS(Outputs(folder / std::string(250, 'p'), {}), InputError);
}

TEST_CASE("A read-only folder is refused at once") {
  if (geteuid() == 0) SKIP("root may write to any folder");
  const ScratchFolder folder;
  fs::create_directory(folder / "locked");
  fs::permissions(folder / "locked", fs::perms::owner_read | fs::perms::owner_exec);
  CHECK_THROWS_AS(Outputs(folder / "locked/p", {}), InputError);
}

TEST_CASE("A full disk is a resource error that leaves no file, and spares an old one") {
  const ScratchFolder folder;
  const fs::path old = folder.write("table.tsv", "old");
  const auto when_full = [](const auto& action) {
    const FileSizeLimit limit(200);
    action();
  };
  CHECK_THROWS_AS(when_full([&] { write(folder / "p", result_with_one_atom()); }), ResourceError);
  CHECK_THROWS_AS(when_full([&] { write_file_atomically(old, std::string(300, 'x')); }), ResourceError);
  CHECK(names_in(folder) == std::set<std::string>{"table.tsv"});
  CHECK(read_file(old) == "old");
  write_file_atomically(old, "new");
  CHECK(read_file(old) == "new");
}

TEST_CASE("The text report and the summary start with the verdict") {
  const Result result = result_with_one_atom();
  CHECK_THAT(text_report(result),
             StartsWith("Verdict:   Uncertain\nReason:    No placement was found that packs "
                        "in the cell.\nNext step: Run again with --depth full. "));
  CHECK_THAT(text_summary(result), StartsWith("Uncertain: ") && ContainsSubstring("1 copy, LLG 31"));
}

TEST_CASE("Users' text cannot act as markup or as terminal commands") {
  CHECK(escape_html("<b a='1'>&\"Å") == "&lt;b a=&#39;1&#39;&gt;&amp;&quot;Å");
  CHECK(printable("a\nb\x1b[0m\xc3") == "a b\uFFFD[0m\uFFFD");
}

}  // namespace
}  // namespace sixfold
