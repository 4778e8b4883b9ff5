// A crystal's symmetry in orthogonal coordinates: a body's mates, and the shifts of origin.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "sixfold/crystal/symmetry.hpp"
#include "sixfold/model/placement.hpp"

namespace sixfold {

/// An operator's index, then a lattice translation. All zeros is the body itself.
using MateKey = std::array<int, 4>;

class CrystalFrame {
 public:
  CrystalFrame(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group);

  /// Centring included, and the identity first.
  const std::vector<gemmi::Transform>& operators() const { return operators_; }
  const AllowedOrigins& origins() const;
  gemmi::Vec3 orthogonal(const gemmi::Vec3& fractional) const { return cell_.orth.mat.multiply(fractional); }
  gemmi::Vec3 fractional(const gemmi::Vec3& orthogonal) const { return cell_.frac.mat.multiply(orthogonal); }

  /// What is left of `offset` without its lattice translation. It is the shortest only if it is short.
  gemmi::Vec3 off_lattice(const gemmi::Vec3& offset) const;
  /// The same, without any shift along a polar direction either.
  gemmi::Vec3 off_polar_lattice(const gemmi::Vec3& offset) const;
  gemmi::Vec3 polar_part(const gemmi::Vec3& offset) const;

  gemmi::Transform mate(const gemmi::Transform& pose, const MateKey& key) const;
  MateKey nearest_mate(const gemmi::Transform& pose, const gemmi::Vec3& point) const;

  /// Calls `visit(key, mate)` for each mate of `pose` whose centre is within `distance` of `point`.
  template <typename Visit>
  void for_mates_near(const gemmi::Transform& pose, const gemmi::Vec3& point, double distance,
                      const Visit& visit) const {
    const gemmi::Vec3 reach = gemmi::Vec3(cell_.ar, cell_.br, cell_.cr) * distance;
    for (int op = 0; op < std::ssize(operators_); ++op) {
      const gemmi::Vec3 gap = point - operators_[op].apply(pose.vec);
      const gemmi::Vec3 low = fractional(gap) - reach;
      const gemmi::Vec3 high = low + reach * 2;
      for (int u = static_cast<int>(std::ceil(low.x)); u <= high.x; ++u) {
        for (int v = static_cast<int>(std::ceil(low.y)); v <= high.y; ++v) {
          for (int w = static_cast<int>(std::ceil(low.z)); w <= high.z; ++w) {
            if (orthogonal(gemmi::Vec3(u, v, w)).dist_sq(gap) > distance * distance) continue;
            const MateKey key = {op, u, v, w};
            visit(key, mate(pose, key));
          }
        }
      }
    }
  }

 private:
  const gemmi::UnitCell& cell_;
  const gemmi::SpaceGroup& group_;
  std::vector<gemmi::Transform> operators_;
};

/// Replaces each placement that is not `settled` by the mate in closest contact with those that are.
void gather_around(std::span<Placement> placements, std::vector<bool> settled, const CrystalFrame& frame);

}  // namespace sixfold
