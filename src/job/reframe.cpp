#include "reframe.hpp"

#include <algorithm>

#include "sixfold/crystal/indexing.hpp"
#include "sixfold/crystal/symmetry.hpp"

namespace sixfold {
namespace {

using gemmi::Mat33;
using gemmi::Op;
using gemmi::Vec3;

/// The change of fractional coordinates that goes with an indexing: if h′ = h·M, then x′ = M⁻¹x.
Mat33 coordinate_change(const Op& indexing) {
  const auto row = [&](const gemmi::Miller& h) {
    return Vec3(indexing.apply_to_hkl_without_division(h)) / Op::DEN;
  };
  return Mat33::from_columns(row({1, 0, 0}), row({0, 1, 0}), row({0, 0, 1})).transpose().inverse();
}

/// The origin at which the operators of `from`, after `change`, are those of `to`.
std::optional<Vec3> matching_origin(const gemmi::SpaceGroup& from, const Mat33& change,
                                    const gemmi::SpaceGroup& to) {
  const gemmi::GroupOps target = to.operations();
  struct Condition {
    Mat33 rotation;
    Vec3 offset;
  };
  std::vector<Condition> conditions;
  for (const Op& op : primitive_operators(from)) {
    const Mat33 rotation = change.multiply(gemmi::rot_as_mat33(op)).multiply(change.inverse());
    const auto same = std::ranges::find_if(
        target.sym_ops, [&](const Op& other) { return gemmi::rot_as_mat33(other).approx(rotation, 1e-6); });
    if (same == target.sym_ops.end()) return {};
    conditions.push_back({rotation, change.multiply(gemmi::tran_as_vec3(op)) - gemmi::tran_as_vec3(*same)});
  }
  for (int code = 0; code < Op::DEN * Op::DEN * Op::DEN; ++code) {
    const Vec3 origin =
        Vec3(gemmi::Miller{code % Op::DEN, code / Op::DEN % Op::DEN, code / Op::DEN / Op::DEN}) / Op::DEN;
    const bool matches = std::ranges::all_of(conditions, [&](const Condition& condition) {
      const Vec3 left = condition.offset + origin - condition.rotation.multiply(origin);
      return std::ranges::any_of(target.cen_ops, [&](const Op::Tran& centring) {
        return gemmi::Fractional(left - Vec3(centring) / Op::DEN).wrap_to_zero().length() < 1e-6;
      });
    });
    if (matches) return origin;
  }
  return {};
}

}  // namespace

std::optional<Frame> on_reference(const Frame& frame, const ModelFile& reference) {
  const gemmi::UnitCell& cell = frame.dataset.data.cell;
  const gemmi::SpaceGroup& group = *frame.dataset.data.space_group;
  if (reference.space_group == nullptr) {
    std::vector<Placement> moved = frame.placements;
    if (!move_onto_reference(moved, *reference.structure, cell, group)) return {};
    return Frame{frame.dataset, std::move(moved)};
  }

  double best_share = 0;
  std::optional<Indexing> best;
  std::vector<Placement> best_placements;
  for (const Indexing& indexing : find_indexings(cell, group, reference.cell, *reference.space_group)) {
    const Mat33 change = coordinate_change(indexing.op);
    const std::optional<Vec3> origin = matching_origin(group, change, *reference.space_group);
    if (!origin) continue;
    const gemmi::Transform move{indexing.cell.orth.mat.multiply(change).multiply(cell.frac.mat),
                                indexing.cell.orth.mat.multiply(*origin)};
    std::vector<Placement> moved = frame.placements;
    for (Placement& placement : moved) placement.to_crystal = move.combine(placement.to_crystal);
    const double share =
        move_onto_reference(moved, *reference.structure, indexing.cell, *reference.space_group).value_or(0);
    if (share <= best_share) continue;
    best_share = share;
    best = indexing;
    best_placements = std::move(moved);
  }
  if (!best) return {};
  return Frame{reindexed(frame.dataset, *best, *reference.space_group), std::move(best_placements)};
}

}  // namespace sixfold
