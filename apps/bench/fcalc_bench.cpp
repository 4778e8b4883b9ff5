// Structure factors of a model and its solvent mask on one core, beside gemmi's.
#include <gemmi/dencalc.hpp>
#include <gemmi/fourier.hpp>
#include <gemmi/it92.hpp>
#include <gemmi/solmask.hpp>

#include "bench.hpp"
#include "maps/structure_factors.hpp"
#include "sixfold/io/read_model.hpp"
#include "sixfold/io/read_reflections.hpp"

namespace sixfold::bench {
namespace {

struct Factors {
  std::vector<Complex> atoms;
  std::vector<Complex> mask;
};

/// As `gemmi sfcalc` makes them, with the mask on the density's grid.
Factors factors_by_gemmi(const gemmi::Structure& model, double d_min, std::span<const MapTerm> terms) {
  gemmi::DensityCalculator<gemmi::IT92<float>, float> density;
  density.d_min = d_min;
  density.set_refmac_compatible_blur(model.first_model());
  density.set_grid_cell_and_spacegroup(model);
  density.put_model_density_on_grid(model.first_model());
  const auto transformed = [&](double blur) {
    const gemmi::FPhiGrid<float> grid = gemmi::transform_map_to_f_phi(density.grid, true);
    std::vector<Complex> factors;
    for (const MapTerm& term : terms) factors.push_back(grid.get_value_by_hkl(term.hkl, blur));
    return factors;
  };
  Factors factors{transformed(density.blur)};
  gemmi::SolventMasker(gemmi::AtomicRadiiSet::Cctbx).put_mask_on_grid(density.grid, model.first_model());
  factors.mask = transformed(0);
  return factors;
}

double percent_apart(std::span<const Complex> own, std::span<const Complex> other) {
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < own.size(); ++i) {
    error += std::norm(own[i] - other[i]);
    size += std::norm(other[i]);
  }
  return 100 * std::sqrt(error / size);
}

void time_case(Context& context, const std::string& name) {
  const std::filesystem::path folder = context.case_folder(name);
  const ReflectionData data = read_reflections(folder / "data.mtz.gz").data;
  gemmi::Structure model = *read_model(folder / "reference.pdb.gz").structure;
  model.cell = data.cell;
  std::vector<MapTerm> terms;
  double d_min = INFINITY;
  for (const Reflection& reflection : data.reflections) {
    terms.push_back({.hkl = reflection.hkl});
    d_min = std::min(d_min, data.cell.calculate_d(reflection.hkl));
  }
  ThreadPool one_core(1);
  const int repeats = context.small ? 1 : 7;
  Factors own;
  Factors other;
  const auto by_sixfold = [&] {
    const std::vector<Site> sites = list_sites(model, data.cell);
    own = {atomic_structure_factors(sites, data, d_min, terms, one_core),
           solvent_structure_factors(sites, data, d_min, terms, one_core)};
  };
  const auto by_gemmi = [&] { other = factors_by_gemmi(model, d_min, terms); };
  const double seconds = best_times(repeats, by_sixfold).cpu_seconds;
  const double gemmi_seconds = best_times(repeats, by_gemmi).cpu_seconds;
  context.report(name + ": sixfold", seconds, "s");
  context.report(name + ": gemmi", gemmi_seconds, "s");
  context.report(name + ": against gemmi", gemmi_seconds / seconds, "times as fast");
  context.report(name + ": rms difference of the atoms' factors", percent_apart(own.atoms, other.atoms), "%");
}

void time_factors(Context& context) {
  for (const char* name : {"rnase_sa3", "hewl_p43212", "ama1_6n87_i2", "sh3_2drm_af", "bglu_4iid_5fji"}) {
    time_case(context, name);
    if (context.small) break;
  }
}

const Registration registration("fcalc", "Fcalc with a solvent mask on one core, beside gemmi", time_factors);

}  // namespace
}  // namespace sixfold::bench
