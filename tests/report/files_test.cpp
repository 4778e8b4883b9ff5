// The files of a whole result, read back by other code.
#include <cstdio>
#include <sstream>

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <gemmi/ccp4.hpp>
#include <gemmi/fourier.hpp>
#include <gemmi/model.hpp>
#include <gemmi/mtz.hpp>
#include <hdf5.h>
#include <unistd.h>

#include "sixfold/job/result.hpp"
#include "sixfold/report/outputs.hpp"
#include "sixfold/simulate/simulate.hpp"
#include "support/scratch_folder.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;
using Catch::Approx;
using Catch::Matchers::ContainsSubstring;
using testing::read_file;
using testing::ScratchFolder;

constexpr const char* kMarkup = "<img src=x id=intruder>";

const SimulatedCrystal& crystal() {
  static const SimulatedCrystal simulated =
      simulate_crystal({.space_group = "P 41", .d_min = 2.2, .ligand = true, .anomalous = true});
  return simulated;
}

/// A solution with something in every part, and markup in every name.
Result full_result(int thread_count = 1) {
  ThreadPool threads(thread_count);
  auto model = std::make_shared<gemmi::Structure>(*crystal().placed_model);
  for (gemmi::Chain& chain : model->models[0].chains) chain.name = kMarkup;
  ValidationFinding finding{.rule = ValidationRule::ChainUnsupported, .chains = {kMarkup}};
  finding.evidence.copies.emplace_back();
  Result result{{.verdict = Verdict::Solved,
                 .finding = finding,
                 .route_reason = why::SearchImpossible{kMarkup},
                 .llg = 900,
                 .tfz = 30}};
  result.copies = {{.model = kMarkup, .transform = {{}, {4, 5, 6}}, .chains = {kMarkup}}};
  result.alternatives = {{Alternative::Kind::BestPlacement, "P 41", "h,k,l", 900, true},
                         {Alternative::Kind::BestInSpaceGroup, "P 43", "h,k,l", 300}};
  result.steps = {{.model = kMarkup,
                   .orientations = {{1, 0, 0, 0}, {0, 1, 0, 0}},
                   .orientation_scores = {12, 3},
                   .rotation_peaks = {{{1, 0, 0, 0}, 12, 6}},
                   .translation_peaks = {{{1, 0, 0, 0}, {0.1, 0.2, 0}, "P 41", 900}}},
                  {}};
  result.null_distribution = {900, {-30, -10, 5}, {20, 25}};
  result.remarks.inputs = {{"data", std::string("</title>") + kMarkup, "MTZ", {kMarkup}}};
  result.remarks.warnings = {kMarkup};
  result.dataset = prepare_dataset(crystal().data, threads);
  result.fit = make_maps(*model, result.dataset.data, result.dataset.observations, threads);
  result.model = model;
  return result;
}

std::vector<fs::path> write_all(const fs::path& prefix, const Result& result, int thread_count = 1) {
  ThreadPool threads(thread_count);
  Outputs outputs(prefix, {});
  outputs.stage(result, threads);
  outputs.commit("{}");
  return outputs.paths();
}

TEST_CASE("Every file has the same bytes with any number of threads") {
  const ScratchFolder folder;
  const std::vector<fs::path> one = write_all(folder / "one", full_result(1), 1);
  const std::vector<fs::path> many = write_all(folder / "sub/many", full_result(5), 5);
  // The chain name is too long for PDB, only a screen has a ranking, and nothing is partial or refined.
  REQUIRE(one.size() == output_paths("p").size() - 7);
  for (std::size_t i = 0; i < one.size(); ++i) {
    CAPTURE(one[i]);
    CHECK((read_file(one[i]) == read_file(many.at(i))));
  }
}

TEST_CASE("The MTZ file gives back R, and its coefficients give back the maps") {
  const ScratchFolder folder;
  const Result result = full_result();
  write_all(folder / "p", result);
  const gemmi::Mtz mtz = gemmi::read_mtz_file(folder / "p.mtz");
  CHECK(mtz.spacegroup == result.dataset.data.space_group);
  for (const char* label : {"SIGF", "I", "SIGI", "I(+)", "SIGI(-)", "PHIC", "FOM", "FAN", "PHAN"})
    CHECK(mtz.column_with_label(label) != nullptr);
  double error = 0;
  double total = 0;
  for (int i = 0; i < mtz.nreflections; ++i) {
    if (mtz.get_column_with_label("FreeR_flag")[i] != 0) continue;
    error += std::fabs(mtz.get_column_with_label("F")[i] - mtz.get_column_with_label("FC")[i]);
    total += mtz.get_column_with_label("F")[i];
  }
  CHECK(error / total == Approx(*result.fit->r_free));

  for (const auto& [name, f, phi] :
       {std::array{"p_2fofc.ccp4", "FWT", "PHWT"}, {"p_fofc.ccp4", "DELFWT", "PHDELWT"}}) {
    const gemmi::Ccp4<float> map = gemmi::read_ccp4_map(folder / name, true);
    CHECK(map.grid.spacegroup == result.dataset.data.space_group);
    const gemmi::FPhiProxy coefficients(gemmi::MtzDataProxy{mtz}, mtz.get_column_with_label(f).idx,
                                        mtz.get_column_with_label(phi).idx);
    const auto expected =
        gemmi::transform_f_phi_to_map<float>(coefficients, {map.grid.nu, map.grid.nv, map.grid.nw}, 0, true);
    float worst = 0;
    for (std::size_t i = 0; i < expected.data.size(); ++i)
      worst = std::max(worst, std::fabs(expected.data[i] - map.grid.data[i]));
    CHECK(worst < 1e-3 * map.hstats.rms);
  }
}

TEST_CASE("The SHELX file holds the intensities in fixed columns, at any scale") {
  const ScratchFolder folder;
  Result result = full_result();
  const float strongest = GENERATE(5e-3F, 4e4F, 9.9e6F, 7e11F);
  const auto intensity = [](const Reflection& reflection) { return reflection.mean.value; };
  const float factor =
      strongest / intensity(std::ranges::max(result.dataset.data.reflections, {}, intensity));
  for (Reflection& reflection : result.dataset.data.reflections)
    reflection.mean = {reflection.mean.value * factor, reflection.mean.sigma * factor};
  result.dataset.data.reflections[100].mean.value = -strongest / 11;
  write_all(folder / "p", result);

  const double scale = strongest < 1 ? 1e6 : strongest < 1e7 ? 1 : 1e-5;
  std::istringstream lines(read_file(folder / "p.hkl"));
  std::string line;
  std::size_t wrong = 0;
  for (const MapTerm& term : result.fit->terms) {
    if (term.reflection < 0) continue;
    const Reflection& reflection = result.dataset.data.reflections[term.reflection];
    std::getline(lines, line);
    const auto field = [&](int start, int width) { return std::stod(line.substr(start, width)); };
    const bool right = line.size() == 32 && field(0, 4) == term.hkl[0] && field(4, 4) == term.hkl[1] &&
                       field(8, 4) == term.hkl[2] &&
                       field(12, 8) == Approx(scale * reflection.mean.value).margin(0.006) &&
                       field(20, 8) == Approx(scale * reflection.mean.sigma).margin(0.01) &&
                       (field(28, 4) < 0) == (reflection.flag == FreeFlag::Free);
    wrong += right ? 0 : 1;
  }
  CHECK(wrong == 0);
  std::getline(lines, line);
  CHECK(line.starts_with("   0   0   0"));
}

TEST_CASE("The HDF5 file holds the scores, peaks, poses and nulls, and no times") {
  const ScratchFolder folder;
  write_all(folder / "p", full_result());
  const hid_t file = H5Fopen((folder / "p.h5").c_str(), H5F_ACC_RDONLY, H5P_DEFAULT);
  REQUIRE(file >= 0);
  const auto read = [&](const char* name) {
    const hid_t dataset = H5Dopen2(file, name, H5P_DEFAULT);
    std::vector<double> values(H5Dget_storage_size(dataset), NAN);
    H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data());
    H5Dclose(dataset);
    std::erase_if(values, [](double value) { return std::isnan(value); });
    return values;
  };
  CHECK(read("steps/1/orientation_scores") == std::vector<double>{12, 3});
  CHECK(read("steps/1/translation_peaks/centre_frac") == std::vector<double>{0.1, 0.2, 0});
  CHECK(read("poses/translation") == std::vector<double>{4, 5, 6});
  CHECK(read("null/refined_fits") == std::vector<double>{20, 25});
  const auto has_time = [](hid_t, const char*, const H5O_info2_t* info, void*) {
    return info->ctime != 0 || info->mtime != 0 ? 1 : 0;
  };
  CHECK(H5Ovisit3(file, H5_INDEX_NAME, H5_ITER_INC, has_time, nullptr, H5O_INFO_TIME) == 0);
  H5Fclose(file);
}

/// The first of `names` that is on PATH, or nothing.
std::string find_program(std::initializer_list<const char*> names) {
  const char* path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    for (const char* name : names)
      if (access((fs::path(folder) / name).c_str(), X_OK) == 0) return name;
  }
  return "";
}

struct Printed {
  std::string output;
  std::string errors;
};

/// Runs a shell command in `folder`, and requires it to succeed.
Printed run_in(const ScratchFolder& folder, const std::string& command) {
  setenv("SIXFOLD_TEST_FOLDER", folder.path().c_str(), 1);
  const std::string line =
      R"(cd "$SIXFOLD_TEST_FOLDER" && timeout 120 )" + command + " >output.txt 2>errors.txt";
  const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor): it is all fixed text.
  Printed printed{read_file(folder / "output.txt"), read_file(folder / "errors.txt")};
  CAPTURE(command, printed.errors);
  REQUIRE(status == 0);
  return printed;
}

TEST_CASE("gemmi's program and h5dump read the files") {
  if (find_program({"gemmi"}).empty() || find_program({"h5dump"}).empty())
    SKIP("gemmi or h5dump is not on PATH");
  const ScratchFolder folder;
  write_all(folder / "p", full_result());
  CHECK_THAT(run_in(folder, "gemmi mtz p.mtz").output, ContainsSubstring("PHDELWT"));
  CHECK_THAT(run_in(folder, "gemmi map p_2fofc.ccp4").output, ContainsSubstring("verdict: solved"));
  CHECK_THAT(run_in(folder, "gemmi contents p_model.cif").output, ContainsSubstring("P 41"));
  CHECK_THAT(run_in(folder, "h5dump p.h5").output, ContainsSubstring("orientation_scores"));
}

std::size_t count_of(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST_CASE("The page has the verdict first, every picture, and names as text") {
  const ScratchFolder folder;
  write_all(folder / "p", full_result());
  const std::string page = read_file(folder / "p_report.html");
  CHECK(page.find("<h1>Solved") < page.find("Next step"));
  CHECK(page.find("Next step") < page.find("<section"));
  CHECK(count_of(page, R"(<svg class="chart")") == 5);
  CHECK(count_of(page, R"(<svg class="packing")") == 3);
  CHECK(count_of(page, R"(<svg class="density")") >= 2);
  CHECK(count_of(page, "<img") == 0);
  CHECK(count_of(page, "&lt;img src=x id=intruder&gt;") > 5);
  CHECK(count_of(page, "//") == 0);  // No address of any kind.
}

TEST_CASE("Chromium loads the page without errors") {
  const std::string browser = find_program({"chromium", "chromium-browser", "google-chrome"});
  if (browser.empty()) SKIP("Chromium is not on PATH");
  const ScratchFolder folder;
  Result result = full_result();
  if (GENERATE(false, true)) {
    result.verdict = Verdict::NoSolution;
    result.null_distribution = {0, {0, 0}, {NAN}};
  }
  write_all(folder / "p", result);
  // Host names resolve to nothing, so that the browser's own background requests stay on this machine.
  const Printed printed =
      run_in(folder, browser + (geteuid() == 0 ? " --no-sandbox" : "") +
                         " --headless --disable-gpu --disable-background-networking --user-data-dir=profile"
                         " --host-resolver-rules='MAP * ~NOTFOUND' --enable-logging=stderr"
                         R"( --dump-dom "file://$PWD/p_report.html")");
  CHECK_THAT(printed.errors, !ContainsSubstring(":CONSOLE"));
  CHECK(count_of(printed.output, "<section") == 8);
  CHECK(count_of(printed.output, "<img") == 0);
}

}  // namespace
}  // namespace sixfold
