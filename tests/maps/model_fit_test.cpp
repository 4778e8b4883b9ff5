#include "sixfold/maps/model_fit.hpp"

#include <algorithm>

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <gemmi/it92.hpp>
#include <gemmi/reciproc.hpp>
#include <gemmi/sfcalc.hpp>
#include <gemmi/solmask.hpp>

#include "sixfold/core/random.hpp"
#include "sixfold/simulate/simulate.hpp"
#include "small_crystal.hpp"

namespace sixfold {
namespace {

using Catch::Approx;
using test::SmallCrystal;
using Complex = std::complex<double>;

constexpr double kTwoPi = 2 * gemmi::pi();

ModelFit fit_of(const gemmi::Structure& model, const ReflectionData& data, int thread_count = 1) {
  ThreadPool threads(thread_count);
  return make_maps(model, data, prepare_observations(data, threads), threads);
}

std::vector<gemmi::Atom*> atoms_of(gemmi::Structure& structure) {
  std::vector<gemmi::Atom*> atoms;
  for (gemmi::CRA cra : structure.models.at(0).all()) atoms.push_back(cra.atom);
  return atoms;
}

SmallCrystal small_crystal_of_each_lattice(double d_min) {
  const auto [group, cell] = GENERATE(table<const char*, gemmi::UnitCell>({
      {"P 1", {17, 19, 23, 70, 105, 115}},
      {"C 1 2 1", {35, 16, 22, 90, 118, 90}},
      {"P 21 21 21", {19, 23, 28, 90, 90, 90}},
      {"I 41", {29, 29, 25, 90, 90, 90}},
      {"P 61 2 2", {27, 27, 40, 90, 90, 120}},
      {"R 3:R", {22, 22, 22, 80, 80, 80}},
      {"P 21 3", {33, 33, 33, 90, 90, 90}},
  }));
  UNSCOPED_INFO(group);
  return {group, cell, d_min};
}

TEST_CASE("Structure factors match direct summation") {
  SmallCrystal crystal = small_crystal_of_each_lattice(2);
  crystal.observe([&](const gemmi::Miller& hkl) { return 3.0 * crystal.direct_sum(hkl); });
  const ModelFit fit = crystal.fit();
  CHECK(crystal.error_of(fit) < 0.003);
  CHECK(*fit.r_work < 0.003);
  CHECK(!fit.r_free);
}

TEST_CASE("An atom on an axis counts once, whether or not its occupancy is divided") {
  SmallCrystal crystal("P 1 2 1", {20, 18, 22, 90, 100, 90}, 2);
  gemmi::Atom& atom = *atoms_of(crystal.model).front();
  atom.element = gemmi::El::Hg;
  atom.pos = {0, 3, 0};
  atom.occ = 0.5;
  crystal.observe([&](const gemmi::Miller& hkl) { return crystal.direct_sum(hkl); });
  atom.occ = GENERATE(0.5F, 1.0F);
  CHECK(crystal.error_of(crystal.fit()) < 0.003);
}

/// Σ value·exp(2πi h·x) over a grid, one axis at a time.
Complex transform_of(const gemmi::Grid<float>& grid, const gemmi::Miller& hkl) {
  std::vector<Complex> along_u(grid.nu);
  for (int u = 0; u < grid.nu; ++u) along_u[u] = std::polar(1.0, kTwoPi * hkl[0] * u / grid.nu);
  Complex sum;
  const float* value = grid.data.data();
  for (int w = 0; w < grid.nw; ++w) {
    for (int v = 0; v < grid.nv; ++v) {
      Complex row;
      for (const Complex& wave : along_u) row += wave * double{*value++};
      sum += row * std::polar(1.0, kTwoPi * (1.0 * hkl[1] * v / grid.nv + 1.0 * hkl[2] * w / grid.nw));
    }
  }
  return sum * grid.unit_cell.volume / static_cast<double>(grid.point_count());
}

TEST_CASE("The fit finds the solvent of gemmi's mask, and the anisotropy") {
  SmallCrystal crystal = small_crystal_of_each_lattice(3.05);
  const gemmi::UnitCell& cell = crystal.data.cell;
  gemmi::Grid<float> mask;
  mask.spacegroup = crystal.data.space_group;
  mask.set_unit_cell(cell);
  const auto [nu, nv, nw] = gemmi::good_grid_size({cell.a / 0.6, cell.b / 0.6, cell.c / 0.6},
                                                  gemmi::GridSizeRounding::Up, mask.spacegroup);
  mask.set_size(nu, nv, nw);
  gemmi::SolventMasker(gemmi::AtomicRadiiSet::Cctbx).put_mask_on_grid(mask, crystal.model.models[0]);
  // Along c*, which the cubic group and the rhombohedral setting do not single out.
  const double extra_b = mask.spacegroup->number == 198 || mask.spacegroup->ext == 'R' ? 0 : 15;
  crystal.observe([&](const gemmi::Miller& hkl) {
    const double s2 = cell.calculate_1_d2(hkl);
    const double s_z = cell.frac.mat.left_multiply(gemmi::Vec3(hkl)).z;
    return std::exp(-(8 * s2 + extra_b * s_z * s_z) / 4) *
           (crystal.direct_sum(hkl) + 0.42 * std::exp(-70 * s2 / 4) * transform_of(mask, hkl));
  });
  const ModelFit fit = crystal.fit();
  CHECK(crystal.error_of(fit) < 0.01);
  CHECK(fit.k_solvent == Approx(0.42).margin(0.01));
  CHECK(fit.b_solvent == Approx(70).margin(4));
  CHECK(fit.b_scale[0] == Approx(8).margin(0.5));
  CHECK(fit.b_scale[2] == Approx(8 + extra_b).margin(0.5));
}

TEST_CASE("A map is the Fourier sum of its coefficients") {
  SmallCrystal crystal = small_crystal_of_each_lattice(3);
  crystal.observe([&](const gemmi::Miller& hkl) { return crystal.direct_sum(hkl); });
  const ModelFit fit = crystal.fit();
  const DensityMap& map = fit.weighted_map;
  gemmi::Grid<float> grid;
  grid.set_unit_cell(crystal.data.cell);
  grid.set_size(map.size[0], map.size[1], map.size[2]);
  grid.data.assign(map.values.begin(), map.values.end());
  const gemmi::DataStats statistics = gemmi::calculate_data_statistics(grid.data);
  CHECK(map.rms == Approx(statistics.rms).epsilon(1e-4));
  CHECK(map.highest == statistics.dmax);
  CHECK(map.lowest == statistics.dmin);
  const std::vector<gemmi::Op> operators = crystal.data.space_group->operations().sym_ops;
  double worst = 0;
  for (std::size_t i = 0; i < fit.terms.size(); i += 7) {
    const MapTerm& term = fit.terms[i];
    const gemmi::Op& op = operators[i / 7 % operators.size()];
    const Complex mate = Complex(term.weighted) * std::polar(1.0, op.phase_shift(term.hkl));
    worst = std::max(worst, std::abs(transform_of(grid, op.apply_to_hkl(term.hkl)) - mate));
  }
  CHECK(worst < 0.02);  // Electrons, of some hundreds.
}

/// The distance from `position` to the nearest symmetry copy of `other`.
double distance_in_crystal(const ReflectionData& data, const gemmi::Position& position,
                           const gemmi::Position& other) {
  gemmi::UnitCell cell = data.cell;
  cell.set_cell_images_from_spacegroup(data.space_group);
  return cell.find_nearest_image(position, other, gemmi::Asu::Any).dist();
}

TEST_CASE("A ligand left out of the model is the top blob, listed once, beside the model") {
  const std::string group = GENERATE("P 21 21 21", "P 1", "C 1 2 1", "P 32 2 1");
  CAPTURE(group);
  const SimulatedCrystal crystal = simulate_crystal({.space_group = group, .d_min = 2.2, .ligand = true});
  const ModelFit fit = fit_of(*crystal.placed_model, crystal.data);
  REQUIRE(!fit.blobs.empty());
  const MapFeature& blob = fit.blobs.front();
  CHECK(distance_in_crystal(crystal.data, blob.position, *crystal.ligand_centre) < 1.5);
  for (std::size_t i = 1; i < fit.blobs.size(); ++i)
    CHECK(distance_in_crystal(crystal.data, blob.position, fit.blobs[i].position) > 1);

  gemmi::CRA nearest = *crystal.placed_model->models[0].all().begin();
  for (const gemmi::CRA cra : crystal.placed_model->models[0].all())
    if (cra.atom->pos.dist(blob.position) < nearest.atom->pos.dist(blob.position)) nearest = cra;
  CHECK(blob.distance == Approx(nearest.atom->pos.dist(blob.position)));
  CHECK(blob.nearest_residue ==
        nearest.chain->name + "/" + nearest.residue->name + " " + nearest.residue->seqid.str());
}

TEST_CASE("The heavy atom is the top anomalous peak") {
  const SimulatedCrystal crystal =
      simulate_crystal({.space_group = "P 41", .noise = 0.02, .anomalous = true});
  const ModelFit fit = fit_of(*crystal.placed_model, crystal.data);
  REQUIRE(!fit.anomalous_peaks.empty());
  CHECK(distance_in_crystal(crystal.data, fit.anomalous_peaks.front().position, *crystal.heavy_atom) < 0.5);
}

TEST_CASE("The figure of merit predicts the phase error") {
  const SimulatedCrystal crystal = simulate_crystal({.components = {{.residues = 150, .model_error = 1}}});
  const ModelFit truth = fit_of(*crystal.structure, crystal.data);
  const ModelFit rough = fit_of(*crystal.placed_model, crystal.data);
  double cosines = 0;
  for (std::size_t i = 0; i < truth.terms.size(); ++i)
    cosines += std::cos(std::arg(truth.terms[i].f_model) - std::arg(rough.terms[i].f_model));
  CHECK(rough.figure_of_merit == Approx(cosines / truth.terms.size()).margin(0.06));
  CHECK(rough.figure_of_merit < truth.figure_of_merit - 0.15);
  CHECK(rough.shells.front().sigma_a > rough.shells.back().sigma_a);
}

TEST_CASE("A misplaced chain has the lower correlation") {
  const SimulatedCrystal crystal = simulate_crystal({.components = {{.residues = 50, .copies = 3}}});
  for (gemmi::Residue& residue : crystal.placed_model->models[0].chains.at(1).residues)
    for (gemmi::Atom& atom : residue.atoms) atom.pos.x += 4;
  const std::vector<ChainFit> fits = fit_of(*crystal.placed_model, crystal.data).chain_fits;
  REQUIRE(fits.size() == 3);
  CHECK(fits[1].correlation < std::min(fits[0].correlation, fits[2].correlation) - 0.1);
}

TEST_CASE("Free reflections change R-free and nothing that is fitted") {
  const SimulatedCrystal crystal = simulate_crystal({});
  ThreadPool threads(1);
  Observations observations = prepare_observations(crystal.data, threads);
  const ModelFit before = scale_model(*crystal.placed_model, crystal.data, observations, threads);
  for (std::size_t i = 0; i < observations.values.size(); ++i)
    if (crystal.data.reflections[i].flag == FreeFlag::Free) observations.values[i].f *= 3;
  const ModelFit after = scale_model(*crystal.placed_model, crystal.data, observations, threads);
  CHECK(*after.r_free > 0.6);
  CHECK(after.r_work == before.r_work);
  CHECK(std::ranges::equal(after.terms, before.terms, {}, &MapTerm::f_model, &MapTerm::f_model));
}

TEST_CASE("Missing low-resolution terms are filled, and nothing beyond an ellipsoidal limit") {
  SimulatedCrystal crystal = simulate_crystal({.d_min = 2});
  const gemmi::UnitCell cell = crystal.data.cell;
  const auto beyond_limit = [&](const gemmi::Miller& hkl) {
    return std::hypot(2 * hkl[0] / cell.a, 2 * hkl[1] / cell.b, 5 * hkl[2] / cell.c) > 1;
  };
  std::erase_if(crystal.data.reflections,
                [&](const Reflection& r) { return beyond_limit(r.hkl) || cell.calculate_d(r.hkl) > 12; });
  const ModelFit fit = fit_of(*crystal.placed_model, crystal.data);
  CHECK(std::ranges::is_sorted(fit.terms, {}, &MapTerm::hkl));
  CHECK(std::ranges::none_of(fit.terms, beyond_limit, &MapTerm::hkl));
  const auto filled = std::ranges::count_if(fit.terms, [](const MapTerm& term) {
    return term.reflection < 0 && std::abs(term.weighted) > 0 && std::abs(term.difference) == 0;
  });
  CHECK(filled == gemmi::count_reflections(cell, crystal.data.space_group, 12));
}

TEST_CASE("Every number is finite, whatever the model") {
  const SimulatedCrystal crystal =
      simulate_crystal({.components = {{.residues = 30}}, .d_min = 3, .anomalous = true});
  const auto spoil = GENERATE(
      as<void (*)(gemmi::Atom&)>(), [](gemmi::Atom& atom) { atom.occ = 0; },
      [](gemmi::Atom& atom) { atom.pos = {}; }, [](gemmi::Atom& atom) { atom.pos *= 1e6; },
      [](gemmi::Atom& atom) { atom.b_iso = atom.element == gemmi::El::C ? 1e9F : -50; },
      [](gemmi::Atom& atom) { atom.b_iso = 999; },
      [](gemmi::Atom& atom) { atom.aniso = {-1, 2, 0, 5, 0, 0}; },
      [](gemmi::Atom& atom) { atom.element = gemmi::El::X; });
  for (gemmi::Atom* atom : atoms_of(*crystal.placed_model)) spoil(*atom);
  const ModelFit fit = fit_of(*crystal.placed_model, crystal.data);
  double sum = *fit.r_work + *fit.r_free + fit.k_solvent + fit.b_solvent + fit.b_scale[0];
  for (const MapTerm& term : fit.terms) sum += std::abs(term.f_model + term.weighted) + term.figure_of_merit;
  for (const float value : fit.weighted_map.values) sum += value;
  for (const float value : fit.difference_map.values) sum += value;
  for (const MapFeature& blob : fit.blobs) sum += blob.position.length() + blob.height + blob.distance;
  for (const ChainFit& chain : fit.chain_fits) sum += chain.correlation;
  CHECK(std::isfinite(sum));
}

}  // namespace
}  // namespace sixfold
