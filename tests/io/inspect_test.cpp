#include "sixfold/io/inspect.hpp"

#include <cstdlib>

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include "sixfold/simulate/simulate.hpp"
#include "support/scratch_folder.hpp"

using namespace sixfold;
using Catch::Approx;
using Catch::Matchers::ContainsSubstring;
using nlohmann::json;

namespace {

Inspection inspect(const std::filesystem::path& path, const ReflectionOptions& options = {}) {
  ThreadPool threads(1);
  return inspect_file(path, options, threads);
}

json facts(const std::filesystem::path& path, const ReflectionOptions& options = {}) {
  return json::parse(inspect(path, options).json);
}

}  // namespace

TEST_CASE("data are described with their columns, crystal and statistics") {
  const testing::ScratchFolder folder;
  const SimulatedCrystal crystal = simulate_crystal({.anisotropic_b = 25});
  const SimulatedFiles files = write_simulation(crystal, folder / "ä, b");
  const json data = facts(files.data);
  CHECK(data["kind"] == "reflections");
  CHECK(data["format"] == "MTZ");
  CHECK(data["quantity"] == "intensities");
  CHECK(data["space_group"] == "P 21 21 21");
  CHECK(data["cell"][1].get<double>() == Approx(crystal.data.cell.b).margin(1e-3));
  CHECK(data["reflections"] == crystal.data.reflections.size());
  CHECK(data["d_min"].get<double>() == Approx(2.5).margin(0.01));
  CHECK(data["completeness"].get<double>() > 0.98);
  CHECK(data["free_flags"]["free"] ==
        std::ranges::count(crystal.data.reflections, FreeFlag::Free, &Reflection::flag));
  CHECK(data["anisotropic_delta_b"].get<double>() > 12);
  CHECK(data["twinning"]["suspected"] == false);
  CHECK(data["tncs"].is_null());
  const std::string text = inspect(files.data).text;
  for (const char* part : {"ä, b.mtz", "P 21 21 21", "Completeness", "Anisotropy", "Twinning", "tNCS"})
    CHECK_THAT(text, ContainsSubstring(part));

  const json model = facts(files.truth);
  CHECK(model["kind"] == "model");
  CHECK(model["residues"] == 80);
  CHECK(model["chains"][0]["type"] == "protein");
  CHECK(model["plddt"] == false);
  CHECK(facts(files.search_models[0])["cell"].is_null());
  CHECK(facts(files.sequence)["protein_daltons"].get<double>() == Approx(80 * 110).epsilon(0.3));
}

TEST_CASE("twinning, translational NCS and pLDDT are reported") {
  const testing::ScratchFolder folder;
  const auto twin = write_simulation(
      simulate_crystal({.space_group = "P 41", .components = {{.predicted = true}}, .twin_fraction = 0.45}),
      folder / "twin");
  CHECK(facts(twin.data)["twinning"]["suspected"] == true);
  CHECK(facts(twin.data)["twinning"]["laws"].size() == 1);
  CHECK(facts(twin.search_models[0])["plddt"] == true);
  const auto pair = write_simulation(
      simulate_crystal({.components = {{.residues = 50, .copies = 2}}, .tncs = true}), folder / "pair");
  CHECK(facts(pair.data)["tncs"]["peak_height"].get<double>() > 0.2);
}

TEST_CASE("data too few to analyse, and SHELX instructions, are still described") {
  const testing::ScratchFolder folder;
  const auto instructions =
      folder.write("few.ins", "CELL 1.5 30 40 50 90 100 90\nLATT -1\nSYMM -X,1/2+Y,-Z\nHKLF 4\n");
  const json few =
      facts(folder.write("few.hkl", "   1   2   3  100.00   10.00\n   1   2   4   50.00   10.00\n"));
  CHECK(few["reflections"] == 2);
  CHECK(few["space_group"] == "P 1 21 1");
  CHECK(few["completeness"].is_null());
  CHECK_THAT(few["warnings"].dump(), ContainsSubstring("not analysed"));
  CHECK(facts(instructions)["cell"] == json{30, 40, 50, 90, 100, 90});
}

TEST_CASE("files from other programs read as their index says") {
  const char* corpus = std::getenv("SIXFOLD_CORPUS");
  const auto folder = std::filesystem::path(corpus != nullptr ? corpus : "") / ".." / "formats";
  if (corpus == nullptr || !exists(folder / "index.tsv"))
    SKIP("needs the folder formats beside SIXFOLD_CORPUS");
  std::ifstream index(folder / "index.tsv");
  std::string line;
  std::getline(index, line);
  while (std::getline(index, line)) {
    std::vector<std::string> fields;
    std::istringstream row(line);
    for (std::string text; std::getline(row, text, '\t');) fields.push_back(text);
    const auto path = folder / (fields[0] + ".gz");
    const std::string& expected = fields[2];
    const std::string& cell = fields[5];
    const std::string& group = fields[6];
    CAPTURE(path, expected);
    if (expected.starts_with("refused") || expected.starts_with("not taken")) {
      CHECK_THROWS_WITH(inspect(path),
                        ContainsSubstring(expected.starts_with("refused") ? "promises" : "--labels"));
      continue;
    }
    ReflectionOptions options;
    if (expected.starts_with("read with --space-group")) options.space_group = "P4";
    if (expected.starts_with("read with --cell")) options.cell = {50, 60, 70, 90, 90, 90};
    if (options.cell || !options.space_group.empty())
      CHECK_THROWS_WITH(inspect(path), ContainsSubstring(options.cell ? "--cell" : "--space-group"));
    const json found = facts(path, options);
    std::istringstream numbers(cell);
    std::size_t i = 0;
    for (double value = 0; numbers >> value; ++i)
      CHECK(found["cell"][i].get<double>() == Approx(value).margin(2e-3));
    if (!group.empty() && !found["cell"].is_null()) CHECK(found["space_group"] == group);
    if (found["kind"] != "model") continue;
    CHECK(found["atoms"].dump() + " atoms x " + found["models"].dump() + " models" == fields[7]);
    if (expected.ends_with("pLDDT recognised") || !fields[1].starts_with("AlphaFold"))
      CHECK(found["plddt"] == fields[1].starts_with("AlphaFold"));
  }
}
