#include "sixfold/crystal/symmetry.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include <gemmi/twin.hpp>

#include "conventional_axes.hpp"
#include "sixfold/core/errors.hpp"

namespace sixfold {
namespace {

using gemmi::Op;
using Triple = std::array<int, 3>;

/// Allowed origins lie on a grid of twelfths: every second step of gemmi's 24ths.
constexpr int kOriginStep = Op::DEN / 12;

/// gemmi also tabulates some groups on a second origin, such as I 1 21 1 for I 1 2 1. The axial absences
/// tell those from true alternatives of one number, such as P 2 21 21 and P 21 21 2.
bool differ_only_in_origin(const gemmi::SpaceGroup& first, const gemmi::SpaceGroup& second) {
  if (first.number != second.number) return false;
  const gemmi::GroupOps first_ops = first.operations();
  const gemmi::GroupOps second_ops = second.operations();
  return std::ranges::all_of(
      std::array<Triple, 3>{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}, [&](const Triple& hkl) {
        return first_ops.is_systematically_absent(hkl) == second_ops.is_systematically_absent(hkl);
      });
}

const gemmi::SpaceGroup* other_hand(const gemmi::SpaceGroup& group) {
  if (!group.is_enantiomorphic()) return nullptr;
  gemmi::GroupOps ops = group.operations();
  ops.change_basis_forward(group.change_of_hand_op());
  return gemmi::find_spacegroup_by_ops(ops);
}

Triple cross(const Triple& a, const Triple& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

bool is_whole(const Triple& shift) {
  return std::ranges::all_of(shift, [](int x) { return x % Op::DEN == 0; });
}

Triple minus(const Triple& a, const Triple& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }

/// The mean of the rotations projects onto the directions that all of them leave alone.
std::vector<Triple> polar_directions(const gemmi::GroupOps& ops) {
  std::vector<Triple> directions;
  for (int column = 0; column < 3; ++column) {
    Triple sum{};
    for (const Op& op : ops.sym_ops) {
      for (int row = 0; row < 3; ++row) sum[row] += op.rot[row][column];
    }
    const int divisor = std::gcd(sum[0], std::gcd(sum[1], sum[2]));
    if (divisor == 0) continue;
    for (int& x : sum) x /= divisor;
    const auto parallel = [&](const Triple& known) { return cross(known, sum) == Triple{}; };
    if (std::ranges::none_of(directions, parallel)) directions.push_back(sum);
  }
  return directions;
}

bool is_allowed_origin(const gemmi::GroupOps& ops, const Triple& shift) {
  return std::ranges::all_of(ops.sym_ops, [&](const Op& op) {
    Triple moved{};
    for (int i = 0; i < 3; ++i) {
      moved[i] = std::inner_product(shift.begin(), shift.end(), op.rot[i].begin(), 0) / Op::DEN - shift[i];
    }
    return std::ranges::any_of(ops.cen_ops,
                               [&](const Triple& centring) { return is_whole(minus(moved, centring)); });
  });
}

gemmi::Fractional to_fractional(const Triple& v, double divisor) {
  return {v[0] / divisor, v[1] / divisor, v[2] / divisor};
}

}  // namespace

std::vector<const gemmi::SpaceGroup*> candidate_space_groups(const gemmi::SpaceGroup& given,
                                                             SpaceGroupChoice choice) {
  std::vector<const gemmi::SpaceGroup*> groups{&given};
  if (choice == SpaceGroupChoice::Hand) {
    if (const gemmi::SpaceGroup* other = other_hand(given)) groups.push_back(other);
  }
  if (choice == SpaceGroupChoice::Hand || choice == SpaceGroupChoice::None) return groups;

  const gemmi::GroupOps given_ops = given.operations();
  for (const gemmi::SpaceGroup& group : gemmi::spacegroup_tables::main) {
    if (!group.is_sohncke() || group.point_group() != given.point_group()) continue;
    const gemmi::GroupOps ops = group.operations();
    if (!ops.has_same_centring(given_ops) || !ops.has_same_rotations(given_ops)) continue;
    const auto is_twin = [&](const gemmi::SpaceGroup* known) { return differ_only_in_origin(*known, group); };
    if (std::ranges::none_of(groups, is_twin)) groups.push_back(&group);
  }
  return groups;
}

std::vector<Op> primitive_operators(const gemmi::SpaceGroup& group) {
  std::vector<Op> ops = group.operations().sym_ops;
  std::sort(ops.begin() + 1, ops.end());
  return ops;
}

gemmi::Mat33 in_orthogonal_frame(const gemmi::UnitCell& cell, const Op& op) {
  return cell.orth.mat.multiply(gemmi::rot_as_mat33(op)).multiply(cell.frac.mat);
}

AllowedOrigins allowed_origins(const gemmi::SpaceGroup& group) {
  const gemmi::GroupOps ops = group.operations();
  const std::vector<Triple> polar = polar_directions(ops);
  if (polar.size() == 2) throw InputError("space group " + group.xhm() + " is not chiral: see --space-group");

  std::vector<Triple> shifts{Triple{}};
  const int end = polar.size() == 3 ? 0 : Op::DEN;
  for (int x = 0; x < end; x += kOriginStep) {
    for (int y = 0; y < end; y += kOriginStep) {
      for (int z = 0; z < end; z += kOriginStep) {
        const Triple shift{x, y, z};
        const auto is_same = [&](const Triple& known) {
          const Triple difference = minus(shift, known);
          return is_whole(polar.empty() ? difference : cross(difference, polar[0]));
        };
        if (is_allowed_origin(ops, shift) && std::ranges::none_of(shifts, is_same)) shifts.push_back(shift);
      }
    }
  }

  AllowedOrigins origins;
  for (const Triple& shift : shifts) origins.shifts.push_back(to_fractional(shift, Op::DEN));
  for (const Triple& direction : polar) origins.polar_directions.push_back(to_fractional(direction, 1));
  return origins;
}

std::vector<Op> twin_laws(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group) {
  std::vector<Op> laws = gemmi::find_twin_laws(cell, &group, kMostObliquityDeg, false);
  for (Op& law : laws) law = law.as_hkl();
  std::ranges::stable_partition(laws, [&](const Op& law) {
    const gemmi::Mat33 rotation = in_orthogonal_frame(cell, law);
    return rotation.multiply(rotation.transpose()).approx({}, 1e-4);
  });
  return laws;
}

}  // namespace sixfold
