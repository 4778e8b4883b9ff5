// What a job passes on from its data file, and what it says of the data.
#include "io/checks.hpp"
#include "sixfold/report/text.hpp"
#include "sixfold/service/run_request.hpp"
#include "sixfold/simulate/simulate.hpp"

using namespace sixfold;
using namespace sixfold::testing;

namespace {

SimulatedCrystal heavy_atom_crystal(const char* group, std::uint64_t seed) {
  return simulate_crystal({.seed = seed,
                           .space_group = group,
                           .components = {{.residues = 50, .model_error = 0.3}},
                           .d_min = 2.8,
                           .noise = 0.02,
                           .anomalous = true});
}

/// Writes `out.mtz` in the folder.
Result validate_bytes(const SimulatedCrystal& crystal, const std::string& bytes,
                      const ScratchFolder& folder) {
  Hardware hardware({.device = DeviceChoice::Cpu});
  const Result result = run_request({.settings = {.task = Task::Validate},
                                     .data = folder.write("data.x", bytes),
                                     .models = {{write_simulation(crystal, folder / "crystal").placed_model}},
                                     .prefix = folder / "out"},
                                    hardware);
  INFO(reason_of(result));
  REQUIRE(exit_code_of(result) == ExitCode::Solved);
  return result;
}

std::string random_name(Random& random) {
  constexpr std::string_view letters = "abcXYZ019_-.+(/)";
  std::string name(1 + random.below(64), ' ');
  for (char& c : name) c = letters[random.below(letters.size())];
  return name;
}

}  // namespace

TEST_CASE("the MTZ's metadata come out as they went in") {
  std::uint64_t seed = 0;
  for (const char* group : {"P 1", "P 21", "C 2", "P 21 21 21", "P 32"}) {
    CAPTURE(group, ++seed);
    Random random(seed);
    const SimulatedCrystal crystal = heavy_atom_crystal(group, seed);
    const int used = 1 + static_cast<int>(seed % 2);
    gemmi::Mtz in = make_mtz(
        crystal.data, index_columns() + flag_column() + value_columns("I", "JQ", &Reflection::mean, used));
    for (const int id : {1, 2})
      in.dataset(id) = {id,      random_name(random),     random_name(random), random_name(random),
                        in.cell, random.uniform(0.5, 2.5)};
    in.title = random_name(random);
    in.history.resize(random.below(6));
    for (std::string& line : in.history) line = "From " + random_name(random);

    const ScratchFolder folder;
    validate_bytes(crystal, bytes_of(in), folder);
    gemmi::Mtz out = gemmi::read_mtz_file(folder / "out.mtz");
    const gemmi::Mtz::Dataset& before = in.dataset(used);
    const gemmi::Mtz::Dataset& after = out.dataset(out.column_with_label("F")->dataset_id);
    CHECK(after.project_name == before.project_name);
    CHECK(after.crystal_name == before.crystal_name);
    CHECK(after.dataset_name == before.dataset_name);
    CHECK(after.wavelength == Approx(before.wavelength).margin(1e-5));
    CHECK(after.cell.approx(before.cell, 1e-3));
    CHECK(out.spacegroup == in.spacegroup);
    REQUIRE(out.history.size() == in.history.size() + 2);
    CHECK(out.history[1] == "Title: " + in.title);
    CHECK(std::vector(out.history.begin() + 2, out.history.end()) == in.history);
  }
}

TEST_CASE("swapped Bijvoet pairs get a warning") {
  const SimulatedCrystal crystal = heavy_atom_crystal("P 21", 1);
  const auto warnings = [&](const ReflectionData& data) {
    const Result result = validate_bytes(crystal, mtz_bytes(data, mate_columns("I", "KM")), ScratchFolder());
    return fmt::to_string(fmt::join(warnings_of(result), " "));
  };
  ReflectionData data = crystal.data;
  CHECK_THAT(warnings(data), !ContainsSubstring("swapped"));
  for (Reflection& r : data.reflections) std::swap(r.plus, r.minus);
  CHECK_THAT(warnings(data), ContainsSubstring("Bijvoet pairs seem to be swapped"));
}
