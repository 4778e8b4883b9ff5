#include "crystal_frame.hpp"

#include <limits>
#include <map>
#include <string>

namespace sixfold {
namespace {

/// Deriving a group's operators or origins takes longer than a packing check that uses them.
template <auto Derive>
const auto& remembered(const gemmi::SpaceGroup& group) {
  thread_local std::map<std::string, decltype(Derive(group)), std::less<>> known;
  const auto found = known.find(std::string_view(group.hall));
  return found != known.end() ? found->second : known.emplace(group.hall, Derive(group)).first->second;
}

std::vector<gemmi::Transform> fractional_operators(const gemmi::SpaceGroup& group) {
  std::vector<gemmi::Transform> operators;
  for (const gemmi::Op& op : group.operations()) {
    operators.push_back({gemmi::rot_as_mat33(op), gemmi::tran_as_vec3(op)});
  }
  return operators;
}

gemmi::Vec3 rounded(const gemmi::Vec3& v) { return {std::rint(v.x), std::rint(v.y), std::rint(v.z)}; }

}  // namespace

CrystalFrame::CrystalFrame(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group)
    : cell_(cell), group_(group), operators_(remembered<fractional_operators>(group)) {
  for (gemmi::Transform& op : operators_) {
    op = {cell.orth.mat.multiply(op.mat).multiply(cell.frac.mat), orthogonal(op.vec)};
  }
  operators_[0] = {};
}

const AllowedOrigins& CrystalFrame::origins() const { return remembered<allowed_origins>(group_); }

gemmi::Vec3 CrystalFrame::off_lattice(const gemmi::Vec3& offset) const {
  return offset - orthogonal(rounded(fractional(offset)));
}

gemmi::Vec3 CrystalFrame::off_polar_lattice(const gemmi::Vec3& offset) const {
  const std::vector<gemmi::Fractional>& polar = origins().polar_directions;
  gemmi::Vec3 rest = offset;
  if (polar.size() == 1) {
    // Rounding needs one coordinate pinned, since on rhombohedral axes a polar shift changes all three.
    const int axis = polar[0].z != 0 ? 2 : (polar[0].y != 0 ? 1 : 0);
    rest -= orthogonal(polar[0]) * (fractional(offset).at(axis) / polar[0].at(axis));
  }
  rest = off_lattice(rest);
  return rest - polar_part(rest);
}

gemmi::Vec3 CrystalFrame::polar_part(const gemmi::Vec3& offset) const {
  const std::vector<gemmi::Fractional>& polar = origins().polar_directions;
  if (polar.size() != 1) return polar.empty() ? gemmi::Vec3() : offset;
  const gemmi::Vec3 direction = orthogonal(polar[0]).normalized();
  return direction * direction.dot(offset);
}

gemmi::Transform CrystalFrame::mate(const gemmi::Transform& pose, const MateKey& key) const {
  gemmi::Transform moved = operators_[key[0]].combine(pose);
  moved.vec += orthogonal(gemmi::Vec3(key[1], key[2], key[3]));
  return moved;
}

MateKey CrystalFrame::nearest_mate(const gemmi::Transform& pose, const gemmi::Vec3& point) const {
  // Mates at one distance, as they all are from some origins, go to the first and not by round-off.
  constexpr double kTie = 1e-6;
  MateKey best{};
  double least = std::numeric_limits<double>::infinity();
  for_mates_near(pose, point, off_lattice(pose.vec - point).length() + 1,
                 [&](const MateKey& key, const gemmi::Transform& moved) {
                   if (moved.vec.dist(point) > least - kTie) return;
                   least = moved.vec.dist(point);
                   best = key;
                 });
  return best;
}

}  // namespace sixfold
