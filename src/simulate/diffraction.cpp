#include "diffraction.hpp"

#include <algorithm>
#include <complex>
#include <numbers>

#include <gemmi/dencalc.hpp>
#include <gemmi/fourier.hpp>
#include <gemmi/it92.hpp>
#include <gemmi/solmask.hpp>
#include <gemmi/twin.hpp>

#include "merging.hpp"
#include "sixfold/core/errors.hpp"
#include "sixfold/core/random.hpp"
#include "sixfold/crystal/lattice_orbits.hpp"

namespace sixfold::simulation {
namespace {

constexpr double solvent_density = 0.35;
constexpr double solvent_b = 46;
constexpr double zinc_f_double_prime = 3.9;
constexpr double middle_intensity = 200;
constexpr double free_share = 0.05;

/// The noise-free intensity of any reflection, with its Friedel mate told apart.
class Scatterer {
 public:
  Scatterer(const SimulatedCrystal& crystal, const SimulationRecipe& recipe)
      : cell_(crystal.structure->cell),
        operations_(crystal.structure->find_spacegroup()->operations()),
        heavy_atom_(crystal.heavy_atom),
        anisotropic_b_(recipe.anisotropic_b) {
    const gemmi::Structure& structure = *crystal.structure;
    const gemmi::Model& model = structure.models[0];
    // A twin law that fits the lattice only nearly can lead just beyond the limit.
    const double d_min = recipe.d_min * (recipe.twin_fraction > 0 ? 0.95 : 1);
    gemmi::DensityCalculator<gemmi::IT92<float>, float> density;
    density.d_min = d_min;
    density.set_refmac_compatible_blur(model);
    density.grid.setup_from(structure);
    density.put_model_density_on_grid(model);
    blur_ = density.blur;
    atoms_ = gemmi::transform_map_to_f_phi(density.grid, true);

    gemmi::Grid<float> mask;
    mask.setup_from(structure, std::min(d_min / 2.5, 0.8));
    gemmi::SolventMasker(gemmi::AtomicRadiiSet::Cctbx).put_mask_on_grid(mask, model);
    solvent_ = gemmi::transform_map_to_f_phi(mask, true);

    const bool rhombohedral = structure.find_spacegroup()->ext == 'R';
    weak_axis_ = rhombohedral ? cell_.orth.apply({1, 1, 1}).normalized() : gemmi::Vec3(0, 0, 1);
  }

  double intensity(const gemmi::Miller& hkl) const {
    if (operations_.is_systematically_absent(hkl)) return 0;
    const double s_sq = cell_.calculate_1_d2(hkl);
    std::complex<double> f = atoms_.get_value_by_hkl(hkl, blur_);
    f += solvent_density * std::exp(-solvent_b * s_sq / 4) *
         std::complex<double>(solvent_.get_value_by_hkl(hkl));
    if (heavy_atom_) f += anomalous_part(hkl, s_sq);
    const double along_axis = cell_.frac.mat.left_multiply(gemmi::Vec3(hkl)).dot(weak_axis_);
    return std::norm(f) * std::exp(-anisotropic_b_ * (along_axis * along_axis - s_sq / 3) / 2);
  }

 private:
  std::complex<double> anomalous_part(const gemmi::Miller& hkl, double s_sq) const {
    const gemmi::Fractional site = cell_.fractionalize(*heavy_atom_);
    std::complex<double> sum;
    for (const gemmi::Op& op : operations_) {
      const auto [x, y, z] = op.apply_to_xyz({site.x, site.y, site.z});
      sum += std::polar(1.0, 2 * gemmi::pi() * (hkl[0] * x + hkl[1] * y + hkl[2] * z));
    }
    return sum * std::complex(0.0, zinc_f_double_prime * std::exp(-heavy_atom_b * s_sq / 4));
  }

  gemmi::UnitCell cell_;
  gemmi::GroupOps operations_;
  std::optional<gemmi::Position> heavy_atom_;
  double anisotropic_b_;
  gemmi::Vec3 weak_axis_;
  double blur_ = 0;
  gemmi::FPhiGrid<float> atoms_;
  gemmi::FPhiGrid<float> solvent_;
};

/// Sorted, and with the reflections that only a screw axis forbids.
std::vector<gemmi::Miller> unique_indices(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group,
                                          double d_min) {
  gemmi::GroupOps centring = group.operations();
  centring.sym_ops.resize(1);
  const gemmi::ReciprocalAsu asu(&group);
  const gemmi::Miller limit = cell.get_hkl_limits(d_min);
  std::vector<gemmi::Miller> indices;
  for (int h = -limit[0]; h <= limit[0]; ++h)
    for (int k = -limit[1]; k <= limit[1]; ++k)
      for (int l = -limit[2]; l <= limit[2]; ++l) {
        const gemmi::Miller hkl{h, k, l};
        if (hkl != gemmi::Miller{} && asu.is_in(hkl) && cell.calculate_d(hkl) >= d_min &&
            !centring.is_systematically_absent(hkl))
          indices.push_back(hkl);
      }
  return indices;
}

struct Domain {
  gemmi::Op law;
  double fraction = 0;
};

gemmi::Op parse_twin_law(const std::string& text) {
  try {
    return gemmi::parse_triplet(text).as_xyz();
  } catch (const std::exception&) {
    throw InputError("simulation: '" + text + "' is not a twin law; write one like k,h,-l");
  }
}

/// Merging shares a law's fraction among all the laws that the point group turns it into.
std::vector<Domain> twin_domains(const ReflectionData& data, const SimulationRecipe& recipe) {
  if (recipe.twin_fraction == 0) return {};
  const std::vector<gemmi::Op> laws = gemmi::find_twin_laws(data.cell, data.space_group, 1.5, false);
  if (laws.empty())
    throw InputError("this lattice has no twin law in " + data.space_group->xhm() +
                     "; choose a group such as P 31 or P 41, or a cell with higher symmetry");
  std::vector<Domain> domains;
  const auto add = [&](const gemmi::Op& chosen) {
    const auto is_kin = [&](const gemmi::Op& law) {
      return are_merged_together(*data.space_group, law, chosen);
    };
    const auto kin = std::ranges::count_if(laws, is_kin);
    for (const gemmi::Op& law : laws)
      if (is_kin(law)) domains.push_back({law, recipe.twin_fraction / kin});
    return kin > 0;
  };
  if (recipe.twin_laws.empty()) add(laws.front());
  for (const std::string& text : recipe.twin_laws) {
    if (!add(parse_twin_law(text)))
      throw InputError("simulation: '" + text + "' is not a twin law of this lattice; one is " +
                       laws.front().as_hkl().triplet());
  }
  return domains;
}

/// The mean intensity in the shell that holds the middle fifth of the reflections.
double mean_at_middle_resolution(const ReflectionData& data, double d_min) {
  double sum = 0;
  int count = 0;
  for (const Reflection& reflection : data.reflections)
    if (std::abs(std::pow(d_min / data.cell.calculate_d(reflection.hkl), 3) - 0.5) < 0.1) {
      sum += reflection.mean.value;
      ++count;
    }
  if (sum <= 0)
    throw InputError("the simulated crystal has too few reflections; ask for a higher resolution");
  return sum / count;
}

/// Background, counting and instrument errors, which together give `noise` at the middle intensity.
Measurement measure(double intensity, double noise, Random& random) {
  const double x = intensity / middle_intensity;
  const double spread = middle_intensity * std::sqrt(0.6 + 0.3 * x + 0.1 * x * x);
  return {static_cast<float>(intensity + noise * spread * random.normal()),
          static_cast<float>(std::max(noise, 1e-4) * spread)};
}

std::uint64_t key_of(const gemmi::Miller& hkl) {
  std::uint64_t key = 0;
  for (const int index : hkl) key = key * 65536 + static_cast<std::uint64_t>(index + 32768);
  return key;
}

void add_noise(ReflectionData& data, const SimulationRecipe& recipe) {
  const double scale = middle_intensity / mean_at_middle_resolution(data, recipe.d_min);
  for (Reflection& reflection : data.reflections) {
    Random random(recipe.seed, key_of(reflection.hkl));
    if (!data.has_bijvoet_pairs) {
      reflection.mean = measure(scale * reflection.mean.value, recipe.noise, random);
      continue;
    }
    for (Measurement* mate : {&reflection.plus, &reflection.minus})
      *mate = measure(scale * mate->value, recipe.noise * std::numbers::sqrt2, random);
    reflection.mean = {(reflection.plus.value + reflection.minus.value) / 2,
                       std::hypot(reflection.plus.sigma, reflection.minus.sigma) / 2};
  }
}

void add_free_flags(ReflectionData& data, const std::vector<Domain>& domains, std::uint64_t seed) {
  std::vector<gemmi::Op> laws;
  laws.reserve(domains.size());
  for (const Domain& domain : domains) laws.push_back(domain.law);
  const std::vector<gemmi::Miller> least = least_twin_mates(data, laws);
  for (std::size_t i = 0; i < least.size(); ++i) {
    Random random(~seed, key_of(least[i]));
    data.reflections[i].flag = random.uniform() < free_share ? FreeFlag::Free : FreeFlag::Work;
  }
}

}  // namespace
}  // namespace sixfold::simulation

namespace sixfold {

ReflectionData diffract(const SimulatedCrystal& crystal, const SimulationRecipe& recipe) {
  using namespace simulation;
  const Merging merging = merging_of(*crystal.structure, recipe);
  ReflectionData data{merging.cell, merging.group};
  data.has_bijvoet_pairs = recipe.anomalous;
  const std::vector<Domain> domains = twin_domains(data, recipe);
  const Scatterer scatterer(crystal, recipe);
  const auto intensity = [&](const gemmi::Miller& hkl) {
    double own = 0;
    for (const gemmi::Op& to_crystal : merging.domains)
      own += scatterer.intensity(to_crystal.apply_to_hkl(hkl)) / std::ssize(merging.domains);
    double sum = own;
    for (const Domain& domain : domains)
      sum += domain.fraction * (scatterer.intensity(domain.law.apply_to_hkl(hkl)) - own);
    return static_cast<float>(sum);
  };
  for (const gemmi::Miller& hkl : unique_indices(data.cell, *data.space_group, recipe.d_min)) {
    Reflection& reflection = data.reflections.emplace_back(Reflection{hkl, {intensity(hkl)}});
    if (!recipe.anomalous) continue;
    reflection.plus = reflection.mean;
    reflection.minus.value = intensity({-hkl[0], -hkl[1], -hkl[2]});
  }
  add_noise(data, recipe);
  if (recipe.free_flags) add_free_flags(data, domains, recipe.seed);
  return data;
}

}  // namespace sixfold
