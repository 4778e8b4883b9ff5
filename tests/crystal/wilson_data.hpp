// Reflections drawn from Wilson's distribution, with a known expected intensity.
#pragma once

#include <cmath>
#include <functional>
#include <string>

#include "sixfold/core/random.hpp"
#include "sixfold/crystal/reflection_data.hpp"

namespace sixfold::test {

using Expectation = std::function<double(const gemmi::Miller& hkl, const gemmi::Vec3& s)>;

/// A Wilson B of 30 Å², with a protein's hump near 4.3 Å.
inline double protein_curve(const gemmi::Miller& /*hkl*/, const gemmi::Vec3& s) {
  const double from_hump = (s.length() - 0.23) / 0.05;
  return 1000 * std::exp(-15 * s.length_sq() + 0.6 * std::exp(-from_hump * from_hump));
}

inline gemmi::Vec3 reciprocal_vector(const gemmi::UnitCell& cell, const gemmi::Miller& hkl) {
  return cell.frac.mat.left_multiply(gemmi::Vec3(hkl[0], hkl[1], hkl[2]));
}

struct WilsonData {
  ReflectionData data;
  std::vector<double> true_z;  ///< Each true intensity over its expectation.
};

/// Complete data, with Gaussian errors of `sigma`.
inline WilsonData wilson_data(const std::string& group, const gemmi::UnitCell& cell, double d_min,
                              double sigma, const Expectation& expected = protein_curve,
                              std::uint64_t seed = 1) {
  WilsonData made{{cell, &gemmi::get_spacegroup_by_name(group)}, {}};
  const gemmi::GroupOps ops = made.data.space_group->operations();
  const gemmi::GroupOps lattice = ops.derive_symmorphic();
  const gemmi::ReciprocalAsu asu(made.data.space_group);
  const gemmi::Miller limit = cell.get_hkl_limits(d_min);
  Random random(seed);
  for (int h = -limit[0]; h <= limit[0]; ++h) {
    for (int k = -limit[1]; k <= limit[1]; ++k) {
      for (int l = -limit[2]; l <= limit[2]; ++l) {
        const gemmi::Miller hkl{h, k, l};
        if (!asu.is_in(hkl) || hkl == gemmi::Miller{} || cell.calculate_d(hkl) < d_min) continue;
        if (lattice.is_systematically_absent(hkl)) continue;
        double z =
            ops.is_reflection_centric(hkl) ? std::pow(random.normal(), 2) : -std::log(1 - random.uniform());
        if (ops.is_systematically_absent(hkl)) z = 0;
        const double intensity =
            z * ops.epsilon_factor_without_centering(hkl) * expected(hkl, reciprocal_vector(cell, hkl));
        made.true_z.push_back(z);
        made.data.reflections.push_back(
            {hkl, {static_cast<float>(intensity + sigma * random.normal()), static_cast<float>(sigma)}});
      }
    }
  }
  return made;
}

}  // namespace sixfold::test
