// Whole jobs on one simulated crystal, brought in the many forms that users bring.
#include <gemmi/mmread_gz.hpp>
#include <gemmi/modify.hpp>
#include <gemmi/to_pdb.hpp>

#include "io/checks.hpp"
#include "sixfold/report/text.hpp"
#include "sixfold/service/run_request.hpp"
#include "sixfold/simulate/simulate.hpp"

using namespace sixfold;
using namespace sixfold::testing;

namespace {

Hardware& cpu() {
  static Hardware hardware({.device = DeviceChoice::Cpu});
  return hardware;
}

std::string full_mtz(const ReflectionData& data) {
  return mtz_bytes(data, value_columns("I", "JQ") + mate_columns("I", "KM") + flag_column());
}

/// A small crystal with a heavy atom, its files, and requests for it.
class Crystal {
 public:
  explicit Crystal(const char* group, std::optional<std::array<double, 6>> cell = {}, std::uint64_t seed = 1)
      : simulated(simulate_crystal({.seed = seed,
                                    .space_group = group,
                                    .components = {{.residues = 50, .model_error = 0.3}},
                                    .cell = cell,
                                    .d_min = 2.8,
                                    .noise = 0.02,
                                    .anomalous = true})),
        data(rounded_for_text(simulated.data)),
        files(write_simulation(simulated, folder / "crystal")) {}

  Request search(std::string_view content) const {
    return {.settings = {.task = Task::MolecularReplacement},
            .data = folder.write("data.x", content),
            .models = {{files.search_models[0], {1}}},
            .reference = files.truth};
  }

  Request validation(std::string_view content) const {
    return {.settings = {.task = Task::Validate},
            .data = folder.write("data.x", content),
            .models = {{files.placed_model}}};
  }

  ScratchFolder folder;
  SimulatedCrystal simulated;
  ReflectionData data;
  SimulatedFiles files;
};

Result solved(const Request& request) {
  const Result result = run_request(request, cpu());
  INFO(reason_of(result));
  REQUIRE(exit_code_of(result) == ExitCode::Solved);
  return result;
}

std::string refused(const Request& request) {
  const Result result = run_request(request, cpu());
  CHECK(exit_code_of(result) == ExitCode::BadInput);
  return reason_of(result);
}

/// The rms distance of CA atoms in fractional coordinates, measured in the first structure's cell. No
/// symmetry is allowed for.
double distance(const gemmi::Structure& first, const gemmi::Structure& second) {
  const auto trace = [](const gemmi::Structure& structure) {
    std::vector<gemmi::Fractional> positions;
    for (const gemmi::const_CRA site : structure.models[0].all())
      if (site.atom->name == "CA") positions.push_back(structure.cell.fractionalize(site.atom->pos));
    return positions;
  };
  const auto a = trace(first);
  const auto b = trace(second);
  REQUIRE(a.size() == b.size());
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i)
    sum += first.cell.orthogonalize_difference(a[i] - b[i]).length_sq();
  return std::sqrt(sum / static_cast<double>(a.size()));
}

/// The same measurements under other indices. The reader takes them back to the asymmetric unit.
ReflectionData reindexed(ReflectionData data, const char* triplet, const char* group) {
  gemmi::Op op = gemmi::parse_triplet(triplet).as_xyz();
  for (Reflection& r : data.reflections) r.hkl = op.apply_to_hkl(r.hkl);
  data.cell = data.cell.changed_basis_backward(op, false);
  data.space_group = gemmi::find_spacegroup_by_name(group);
  return data;
}

}  // namespace

TEST_CASE("one crystal in every reflection form gives the same placement") {
  const Crystal crystal("P 21");
  std::optional<Result> first;
  for (const Form& form : every_form(crystal.data)) {
    CAPTURE(form.format, form.holds);
    Request request = crystal.search(form.content);
    if (!form.has(Cell)) {
      request.cell = crystal_options(crystal.data).cell;
      request.space_group = "P21";
    }
    const Result result = solved(request);
    if (!first) first = result;
    CHECK(result.dataset.data.space_group == crystal.data.space_group);
    CHECK(distance(*result.model, *crystal.simulated.placed_model) < 0.25);
    CHECK(distance(*result.model, *first->model) < 0.1);
    CHECK(result.fit->anomalous_peaks.empty() != form.has(Pairs));
  }
}

TEST_CASE("every convention for free flags gives the same R-free, and new flags are declared") {
  const Crystal crystal("P 21");
  const auto with_flags = [&](int free, int work, int spread) {
    const auto flag = [=](const Reflection& r) {
      return r.flag == FreeFlag::Free ? free : work + std::abs(r.hkl[0] + 5 * r.hkl[2]) % spread;
    };
    return solved(crystal.validation(
        mtz_bytes(crystal.data, value_columns("I", "JQ") + MtzColumns{{"FREE", 'I', flag}})));
  };
  const double r_free = with_flags(0, 1, 19).fit->r_free.value();
  CHECK(with_flags(0, 1, 1).fit->r_free == r_free);
  CHECK(with_flags(1, 0, 1).fit->r_free == r_free);
  const std::string cif = cif_header(crystal.data) +
                          cif_loop("_refln", {"status", "intensity_meas", "intensity_sigma"}) +
                          rows_text(crystal.data, "{0} {1} {2} {9} {3} {4}\n", "f", "o");
  CHECK(solved(crystal.validation(cif)).fit->r_free.value() == Approx(r_free).margin(1e-4));

  const Result fresh = with_flags(1, 1, 1);
  CHECK(fresh.fit->r_free == with_flags(0, 0, 1).fit->r_free);
  std::string said = fmt::to_string(fmt::join(warnings_of(fresh), " "));
  for (const InputSummary& input : fresh.remarks.inputs) said += fmt::to_string(fmt::join(input.notes, " "));
  CHECK_THAT(said, ContainsSubstring("new", Catch::CaseSensitive::No));
}

TEST_CASE("negative intensities give small amplitudes, and leave the fit alone") {
  const Crystal crystal("P 21");
  const Result clean = solved(crystal.validation(full_mtz(crystal.data)));
  ReflectionData data = crystal.data;
  data.reflections[100].mean = {-1800, 6600};
  for (Reflection& r : data.reflections)
    if (data.cell.calculate_d(r.hkl) < 2.83) r.mean.value = -r.mean.sigma / 2;
  const Result result = solved(crystal.validation(full_mtz(data)));
  CHECK(std::ranges::all_of(result.dataset.observations.values,
                            [](const Observation& o) { return o.f >= 0 && std::isfinite(o.f); }));
  CHECK(result.dataset.observations.values[100].f < std::sqrt(6600.0));
  CHECK(distance(*result.model, *clean.model) < 0.05);
}

TEST_CASE("the point group, the wrong hand or the wrong screws give one winner in every file") {
  const Crystal crystal("P 41");
  for (const char* given : {"P 4", "P 43", "P 42"}) {
    CAPTURE(given);
    ReflectionData data = crystal.data;
    data.space_group = gemmi::find_spacegroup_by_name(given);
    Request request = crystal.search(full_mtz(data));
    request.prefix = crystal.folder / "out";
    const Result result = solved(request);
    CHECK(distance(*result.model, *crystal.simulated.placed_model) < 0.25);
    CHECK(result.alternatives.at(0).space_group == "P 41");
    CHECK(std::ranges::count(result.alternatives, "P 43", &Alternative::space_group) == 1);
    CHECK(std::ranges::is_sorted(result.alternatives, std::greater{}, &Alternative::llg));
    CHECK(gemmi::read_mtz_file(crystal.folder / "out.mtz").spacegroup == crystal.data.space_group);
    for (const char* name : {"out_model.pdb", "out_model.cif"})
      CHECK(gemmi::read_structure_gz(crystal.folder / name).find_spacegroup() == crystal.data.space_group);
    for (const char* name : {"out.json", "out_report.txt", "out_report.html"})
      CHECK_THAT(read_file(crystal.folder / name), ContainsSubstring("P 41"));
  }
}

TEST_CASE("data in another indexing or setting return to the model's, with their flags and Bijvoet signs") {
  struct Case {
    const char* group;
    std::optional<std::array<double, 6>> cell;
    const char* change;
    const char* new_group;
  };
  std::uint64_t seed = 0;
  for (const Case& c : {Case{"P 63", {}, "k,h,-l", "P 63"}, Case{"R 3:H", {}, "k,h,-l", "R 3:H"},
                        Case{"P 21", {{28, 30, 36, 90, 90.4, 90}}, "-h,-k,l", "P 21"},
                        Case{"P 21 21 21", {{38, 38.3, 42, 90, 90, 90}}, "k,h,-l", "P 21 21 21"},
                        Case{"P 21 21 2", {{36, 41, 45, 90, 90, 90}}, "l,h,k", "P 2 21 21"},
                        Case{"C 1 2 1", {{60, 32, 38, 90, 115, 90}}, "l,k,-h-l", "I 1 2 1"}}) {
    CAPTURE(c.group, c.change);
    const Crystal crystal(c.group, c.cell, ++seed);
    const ReflectionData expected = read_bytes(full_mtz(crystal.data)).data;
    const Result result =
        solved(crystal.validation(full_mtz(reindexed(crystal.data, c.change, c.new_group))));
    CHECK(result.dataset.indexing.name() != "h,k,l");
    CHECK(result.dataset.data.space_group == crystal.data.space_group);
    CHECK(result.dataset.data.cell.approx(crystal.data.cell, 1e-2));
    CHECK(difference(result.dataset.data, expected, Flags | Pairs) == "none");
    CHECK(distance(*result.model, *crystal.simulated.placed_model) < 0.25);
  }
}

TEST_CASE("a model on any other origin and symmetry mate is moved onto the reference") {
  std::uint64_t seed = 0;
  for (const char* group : {"P 1", "P 21", "C 2", "P 21 21 21", "P 32"}) {
    CAPTURE(group);
    const Crystal crystal(group, {}, ++seed);
    Random random(seed);
    const AllowedOrigins origins = allowed_origins(*crystal.data.space_group);
    gemmi::Vec3 shift = origins.shifts[random.below(origins.shifts.size())] + gemmi::Fractional(1, -2, 0);
    for (const gemmi::Vec3& direction : origins.polar_directions) shift += direction * random.uniform();
    const auto operators = primitive_operators(*crystal.data.space_group);
    gemmi::Transform move = crystal.data.cell.op_as_transform(operators[random.below(operators.size())]);
    move.vec += crystal.data.cell.orth.mat.multiply(shift);
    gemmi::Structure moved = *crystal.simulated.placed_model;
    gemmi::transform_pos_and_adp(moved, move);
    const auto moved_file = crystal.folder.write("moved.pdb", gemmi::make_pdb_string(moved));

    Request request = crystal.search(full_mtz(crystal.data));
    request.reference = moved_file;
    CHECK(distance(*solved(request).model, moved) < 0.25);
    // Without a reference, an isomorphous model gives the frame.
    request.reference.clear();
    request.models[0].file = moved_file;
    CHECK(distance(*solved(request).model, moved) < 0.25);
  }
}

TEST_CASE("a model that is no crystal goes to a search, and data without a cell take the model's") {
  const Crystal crystal("P 21");
  gemmi::Structure model = *crystal.simulated.search_models[0];
  model.spacegroup_hm = "P 1";
  const std::string text = gemmi::make_pdb_string(model);
  REQUIRE_THAT(text, ContainsSubstring("CRYST1    1.000    1.000    1.000"));
  Request request = crystal.search(full_mtz(crystal.data));
  request.settings = {.task = Task::Run, .refine = RefineChoice::None};
  request.models[0].file = crystal.folder.write("model.pdb", text);
  CHECK(solved(request).route == Route::MolecularReplacement);
  request.settings.task = Task::Validate;
  CHECK_THAT(refused(request), ContainsSubstring("mr"));

  const Result borrowed = solved(crystal.validation(shelx_text(crystal.data)));
  CHECK_THAT(fmt::to_string(fmt::join(warnings_of(borrowed), " ")), ContainsSubstring("the model's is used"));
}

TEST_CASE("jobs that cannot be done are refused, naming the file or option") {
  const Crystal crystal("P 21");
  ReflectionData few = crystal.data;
  few.reflections.resize(20);
  CHECK_THAT(refused(crystal.search(full_mtz(few))),
             ContainsSubstring("data.x") && ContainsSubstring("reflections"));

  ReflectionData achiral = crystal.data;
  achiral.space_group = gemmi::find_spacegroup_by_name("P 21/c");
  CHECK_THAT(refused(crystal.search(full_mtz(achiral))),
             ContainsSubstring("chiral") && ContainsSubstring("--space-group"));

  Request crowded = crystal.search(full_mtz(crystal.data));
  crowded.models[0].settings.copies = 6;
  CHECK_THAT(refused(crowded), ContainsSubstring("copies"));

  Request swapped = crystal.search(full_mtz(crystal.data));
  std::swap(swapped.data, swapped.models[0].file);
  CHECK_THAT(refused(swapped), ContainsSubstring("swapped"));
}
