// The new axes are sought among the short lattice vectors that lie along a rotation axis, or across the
// principal one. Vectors are fractional, in gemmi's 24ths.
#include "conventional_axes.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <tuple>

namespace sixfold {
namespace {

using gemmi::Op;
using LatticeVector = Op::Tran;

LatticeVector turned(const Op::Rot& rotation, const LatticeVector& v) {
  return Op{rotation, {}}.combine({Op::identity().rot, v}).tran;
}

double length_of(const LatticeVector& v, const gemmi::UnitCell& cell) {
  return cell.orth.mat.multiply(gemmi::Vec3(v)).length() / Op::DEN;
}

/// The shortest in each direction, shortest first.
std::vector<LatticeVector> short_vectors(const gemmi::UnitCell& cell, const Op& to_reduced, int reach) {
  std::vector<LatticeVector> vectors;
  for (int i = reach; i >= -reach; --i) {
    for (int j = reach; j >= -reach; --j) {
      for (int k = reach; k >= -reach; --k) {
        if (std::gcd(i, std::gcd(j, k)) == 1)
          vectors.push_back(turned(to_reduced.rot, {i * Op::DEN, j * Op::DEN, k * Op::DEN}));
      }
    }
  }
  std::ranges::stable_sort(vectors, {}, [&](const LatticeVector& v) { return length_of(v, cell); });
  return vectors;
}

/// Its turns about the axis then cancel.
bool lies_across(const Op& rotation, const LatticeVector& v) {
  LatticeVector sum{};
  LatticeVector image = v;
  for (int turn = 0; turn < rotation.rot_type(); ++turn, image = turned(rotation.rot, image))
    std::ranges::transform(sum, image, sum.begin(), std::plus());
  return sum == LatticeVector{};
}

std::vector<LatticeVector> possible_axes(const Rotations& rotations, const gemmi::UnitCell& cell,
                                         const Op& to_reduced) {
  constexpr int kMostAcross = 14;
  if (rotations.size() == 1) return short_vectors(cell, to_reduced, 1);
  const Op principal{std::ranges::max(rotations, {}, [](const Op::Rot& r) { return Op{r, {}}.rot_type(); }),
                     {}};
  std::vector<LatticeVector> axes;
  int across = 0;
  for (const LatticeVector& v : short_vectors(cell, to_reduced, 3)) {
    const bool is_along = std::ranges::any_of(
        rotations, [&](const Op::Rot& r) { return r != Op::identity().rot && turned(r, v) == v; });
    if (is_along || (lies_across(principal, v) && across++ < kMostAcross)) axes.push_back(v);
  }
  return axes;
}

struct NamedGroup {
  const gemmi::SpaceGroup* group;
  Rotations rotations;
  std::vector<Op::Tran> centring;
};

std::vector<NamedGroup> conventional_groups(std::size_t order) {
  std::vector<NamedGroup> groups;
  for (const char* name :
       {"P1",   "P2",   "C2",   "P222",  "C222", "F222", "I222", "P4",  "I4",  "P422", "I422", "P3",
        "R3:H", "P312", "P321", "R32:H", "P6",   "P622", "P23",  "F23", "I23", "P432", "F432", "I432"}) {
    const gemmi::SpaceGroup& group = *gemmi::find_spacegroup_by_name(name);
    if (Rotations rotations = rotations_in(group); rotations.size() == order)
      groups.push_back({&group, std::move(rotations), group.operations().cen_ops});
  }
  return groups;
}

/// Whether the lattice and the rotations are those of `named`, on the axes that are the columns of `change`.
bool suits(const NamedGroup& named, const Op& change, const Op& to_reduced, const Rotations& rotations) {
  if (change.det_rot() != std::ssize(named.centring) * std::abs(to_reduced.det_rot())) return false;
  const gemmi::Mat33 to_primitive =
      gemmi::rot_as_mat33(to_reduced).inverse().multiply(gemmi::rot_as_mat33(change));
  const auto is_in_lattice = [&](const Op::Tran& shift) {
    return gemmi::Fractional(to_primitive.multiply(gemmi::Vec3(shift) / Op::DEN)).wrap_to_zero().length() <
           1e-6;
  };
  return std::ranges::all_of(named.centring, is_in_lattice) &&
         std::ranges::all_of(named.rotations, [&](const Op::Rot& wanted) {
           const Op::Rot moved = change.combine({wanted, {}}).rot;
           return std::ranges::any_of(
               rotations, [&](const Op::Rot& r) { return Op{r, {}}.combine(change).rot == moved; });
         });
}

/// The given axes, or else the shortest, with obtuse angles, that read most plainly.
auto preference(const Op& change, const gemmi::UnitCell& cell) {
  const gemmi::Mat33 axes = cell.orth.mat.multiply(gemmi::rot_as_mat33(change));
  double length = 0;
  int acute = 0;
  int moved = 0;
  for (int i = 0; i < 3; ++i) {
    length += axes.column_copy(i).length();
    acute += axes.column_copy(i).cos_angle(axes.column_copy((i + 1) % 3)) > 1e-3 ? 1 : 0;
    for (int j = 0; j < 3; ++j)
      moved += std::abs(change.rot[i][j] - Op::identity().rot[i][j]) - change.rot[i][j] / 8;
  }
  return std::tuple(change.rot != Op::identity().rot, std::lround(length * 100), acute, moved,
                    change.negated_rot());
}

}  // namespace

PointGroupSetting on_conventional_axes(Rotations rotations, const gemmi::UnitCell& cell,
                                       const gemmi::SpaceGroup& lattice) {
  const Op to_reduced = reduction(cell, lattice);
  const std::vector<NamedGroup> groups = conventional_groups(rotations.size());
  std::optional<Op> best;
  const gemmi::SpaceGroup* group = nullptr;
  const auto consider = [&](const Op& change) {
    for (const NamedGroup& named : groups) {
      if (!suits(named, change, to_reduced, rotations)) continue;
      if (best && !(preference(change, cell) < preference(*best, cell))) continue;
      best = change;
      group = named.group;
    }
  };
  consider(Op::identity());
  const std::vector<LatticeVector> axes =
      best ? std::vector<LatticeVector>() : possible_axes(rotations, cell, to_reduced);
  for (const LatticeVector& a : axes) {
    for (const LatticeVector& b : axes) {
      for (const LatticeVector& c : axes)
        consider({{{{a[0], b[0], c[0]}, {a[1], b[1], c[1]}, {a[2], b[2], c[2]}}}, {}});
    }
  }
  if (!best) throw std::logic_error("a point group has no conventional axes");
  return {std::move(rotations), indexing_by(*best, cell), group};
}

}  // namespace sixfold
