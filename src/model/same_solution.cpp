// Whether two sets of poses describe one crystal.
#include <algorithm>

#include "crystal_frame.hpp"

namespace sixfold {
namespace {

/// How a mate of one placement misses another.
struct Mismatch {
  double turn_sq = 0;  ///< The mean square displacement that is due to orientation alone.
  gemmi::Vec3 offset;  ///< From the mate's centre to the other's.

  double mean_square() const { return turn_sq + offset.length_sq(); }
};

/// Calls `visit(mismatch)` for each operator, and each symmetry of the body, that turns `from` as `to`.
template <typename Visit>
void for_alike_mates(const Placement& from, const Placement& to, const CrystalFrame& frame, double tolerance,
                     const Visit& visit) {
  if (from.body != to.body) return;
  const auto compare = [&](const gemmi::Transform& pose) {
    for (const gemmi::Transform& op : frame.operators()) {
      double turn_sq = 0;
      for (int axis = 0; axis < 3 && turn_sq <= tolerance * tolerance; ++axis) {
        turn_sq += gemmi::sq(from.body->spread.at(axis)) *
                   op.mat.multiply(pose.mat.column_copy(axis)).dist_sq(to.to_crystal.mat.column_copy(axis));
      }
      if (turn_sq <= tolerance * tolerance) visit(Mismatch{turn_sq, to.to_crystal.vec - op.apply(pose.vec)});
    }
  };
  compare(from.to_crystal);
  for (const gemmi::Transform& symmetry : from.body->symmetries) compare(from.to_crystal.combine(symmetry));
}

/// Pairs each placement of `first` with the nearest free one of `second`, after one shift of origin.
bool match_with_shift(std::span<const Placement> first, std::span<const Placement> second,
                      const CrystalFrame& frame, const gemmi::Vec3& shift, double tolerance) {
  std::vector<bool> taken(second.size());
  std::vector<Mismatch> pairs;
  gemmi::Vec3 mean_offset;
  for (const Placement& from : first) {
    // The shift came from one body, whose own error along a polar direction it holds.
    Mismatch best{gemmi::sq(2 * tolerance), {}};
    std::size_t partner = second.size();
    for (std::size_t n = 0; n < second.size(); ++n) {
      if (taken[n]) continue;
      for_alike_mates(from, second[n], frame, tolerance, [&](Mismatch mismatch) {
        mismatch.offset = frame.off_lattice(mismatch.offset - shift);
        if (mismatch.mean_square() > best.mean_square()) return;
        best = mismatch;
        partner = n;
      });
    }
    if (partner == second.size()) return false;
    taken[partner] = true;
    pairs.push_back(best);
    mean_offset += best.offset / static_cast<double>(first.size());
  }
  const gemmi::Vec3 slide = frame.polar_part(mean_offset);
  return std::ranges::all_of(pairs, [&](const Mismatch& pair) {
    return pair.turn_sq + pair.offset.dist_sq(slide) <= tolerance * tolerance;
  });
}

}  // namespace

bool same_solution(std::span<const Placement> first, std::span<const Placement> second,
                   const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group, double tolerance) {
  if (first.size() != second.size()) return false;
  if (first.empty()) return true;
  const CrystalFrame frame(cell, group);
  bool same = false;
  // Rival solutions of a search tree differ in their last body, so that one is tried first.
  for (const Placement& partner : second) {
    for_alike_mates(first.back(), partner, frame, tolerance, [&](const Mismatch& mismatch) {
      for (const gemmi::Fractional& origin : frame.origins().shifts) {
        if (same) return;
        const gemmi::Vec3 miss = frame.off_polar_lattice(mismatch.offset - frame.orthogonal(origin));
        same = mismatch.turn_sq + miss.length_sq() <= tolerance * tolerance &&
               match_with_shift(first, second, frame, mismatch.offset - miss, tolerance);
      }
    });
  }
  return same;
}

}  // namespace sixfold
