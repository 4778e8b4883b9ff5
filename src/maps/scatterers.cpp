// Over carbon's, the form factors of other elements vary little, and one to four narrow Gaussians follow them
// where five wide ones would be needed.
#include "sixfold/maps/scatterers.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include <Eigen/Cholesky>
#include <gemmi/it92.hpp>
#include <gemmi/solmask.hpp>

#include "scattering.hpp"

namespace sixfold {
namespace {

/// Over d². The nearest alias of an atom with no B is then weaker than its term by e⁻⁵.
constexpr double kCardBlur = 7;
/// The widths on offer, by how far each makes the logarithm fall at the resolution limit.
constexpr std::array kFalls{-0.25, -0.12, 0.0, 0.12, 0.25, 0.5, 0.8, 1.2, 1.8, 2.6, 3.7, 5.5, 8.0, 12.0};
constexpr int kMostRatioTerms = 4;
/// The rms error of a form factor, as a share of that of the element, or of carbon if that is larger.
constexpr double kFormTolerance = 1e-3;
/// A carbon is drawn until it has fallen by this many powers of two. 4·10⁻⁴ of it lies beyond.
constexpr double kDepth = 13;
/// The highest peak's integer. Sixteen such atoms can lie on one another.
constexpr double kPeakInteger = 1 << 27;

struct RatioTerm {
  double weight;
  double width;
};

/// The fewest terms that meet the tolerance, by least squares over every choice of widths.
std::vector<RatioTerm> fit_ratio(gemmi::Element element, double d_min) {
  constexpr int kSamples = 32;
  constexpr int kWidths = kFalls.size();
  if (element == gemmi::El::C) return {{1, 0}};
  Eigen::MatrixXd basis(kSamples, kWidths);
  Eigen::VectorXd target(kSamples);
  for (int i = 0; i < kSamples; ++i) {
    const double share = gemmi::sq(i / (kSamples - 1.0));
    const double s2 = share / (d_min * d_min);
    const double form = gemmi::IT92<double>::get(element, 0).calculate_sf(s2 / 4);
    const double scale = 1 / (std::max(form, carbon_form_factor(s2)) * std::sqrt(kSamples));
    target[i] = scale * form;
    for (int j = 0; j < kWidths; ++j)
      basis(i, j) = scale * carbon_form_factor(s2) * std::exp(-kFalls[j] * share);
  }
  Eigen::MatrixXd normal = basis.transpose() * basis;
  // Large terms that cancel would magnify the errors of drawing.
  normal.diagonal() *= 1 + 1e-7;
  const Eigen::VectorXd overlap = basis.transpose() * target;

  std::vector<RatioTerm> best;
  double least_error = INFINITY;
  for (int count = 1; count <= kMostRatioTerms && least_error > gemmi::sq(kFormTolerance); ++count) {
    for (unsigned choice = 1; choice < 1U << kWidths; ++choice) {
      if (std::popcount(choice) != count) continue;
      std::vector<int> chosen;
      for (int j = 0; j < kWidths; ++j)
        if ((choice >> j & 1U) != 0) chosen.push_back(j);
      const Eigen::VectorXd weights = normal(chosen, chosen).llt().solve(Eigen::VectorXd(overlap(chosen)));
      const double error = target.squaredNorm() - weights.dot(overlap(chosen));
      if (!(error < least_error)) continue;
      least_error = error;
      best.clear();
      for (int j = 0; j < count; ++j) best.push_back({weights[j], 4 * d_min * d_min * kFalls[chosen[j]]});
    }
  }
  return best;
}

/// The atom that a hydrogen rides on: the nearest in its residue.
const gemmi::Atom* carrier_of(const gemmi::Atom& hydrogen, const gemmi::Residue& residue) {
  const gemmi::Atom* nearest = nullptr;
  for (const gemmi::Atom& atom : residue.atoms) {
    if (atom.is_hydrogen() || !atom.same_conformer(hydrogen)) continue;
    if (nearest == nullptr || atom.pos.dist_sq(hydrogen.pos) < nearest->pos.dist_sq(hydrogen.pos))
      nearest = &atom;
  }
  return nearest;
}

class ScattererList {
 public:
  ScattererList(const gemmi::Structure& structure, double d_min)
      : cell_(structure.cell),
        symmetry_(symmetry_transforms(structure.find_spacegroup()->operations())),
        d_min_(d_min) {
    list_.blur = kCardBlur * d_min * d_min;
  }

  void add_site(const gemmi::Residue& residue, const gemmi::Atom& atom) {
    list_.first_gaussian.push_back(static_cast<int>(list_.gaussians.size()));
    add_gaussians(atom, atom);
    for (const gemmi::Atom& other : residue.atoms)
      if (other.is_hydrogen() && carrier_of(other, residue) == &atom) add_gaussians(other, atom);
    list_.mask_radii.push_back(atom.occ > 0 ? gemmi::cctbx_vdw_radius(atom.element) : 0);
  }

  Scatterers finish() {
    list_.first_gaussian.push_back(static_cast<int>(list_.gaussians.size()));
    list_.unit = kPeakInteger / (heaviest_ * gemmi::pow15(4 * gemmi::pi() / list_.blur));
    for (kernels::Gaussian& gaussian : list_.gaussians) gaussian.weight *= static_cast<float>(list_.unit);
    return std::move(list_);
  }

 private:
  void add_gaussians(const gemmi::Atom& atom, const gemmi::Atom& site) {
    if (!(atom.occ > 0)) return;
    const auto [entry, is_new] = ratios_.try_emplace(atom.element.elem);
    if (is_new) entry->second = fit_ratio(atom.element, d_min_);
    const double occupancy =
        occupancy_of({.atom = &atom, .position = cell_.fractionalize(atom.pos)}, cell_, symmetry_);
    const gemmi::SMat33<double> shape = !atom.is_hydrogen() && atom.b_iso > 0
                                            ? displacement_of(atom).b.scaled(1.0 / atom.b_iso)
                                            : gemmi::SMat33<double>{1, 1, 1, 0, 0, 0};
    kernels::Gaussian gaussian{.site = list_.sites()};
    std::ranges::copy(shape.elements_pdb(), gaussian.shape);
    for (int i = 0; i < 3; ++i) gaussian.offset[i] = atom.pos.at(i) - site.pos.at(i);
    for (const auto& [weight, width] : entry->second) {
      gaussian.weight = occupancy * weight;
      gaussian.width = width + list_.blur;
      gaussian.depth = kDepth + std::clamp(std::log2(std::fabs(weight)), -4.0, 3.0);
      list_.gaussians.push_back(gaussian);
      heaviest_ = std::max(heaviest_, std::fabs(occupancy * weight));
    }
  }

  const gemmi::UnitCell& cell_;
  std::vector<gemmi::FTransform> symmetry_;
  double d_min_;
  std::map<gemmi::El, std::vector<RatioTerm>> ratios_;
  double heaviest_ = 1;
  Scatterers list_;
};

}  // namespace

double carbon_form_factor(double s2) {
  return gemmi::IT92<double>::get(gemmi::El::C, 0).calculate_sf(s2 / 4);
}

Scatterers make_scatterers(const gemmi::Structure& structure, double d_min) {
  ScattererList list(structure, d_min);
  for (const gemmi::Chain& chain : structure.models.front().chains) {
    for (const gemmi::Residue& residue : chain.residues) {
      for (const gemmi::Atom& atom : residue.atoms)
        if (!atom.is_hydrogen()) list.add_site(residue, atom);
    }
  }
  return list.finish();
}

}  // namespace sixfold
