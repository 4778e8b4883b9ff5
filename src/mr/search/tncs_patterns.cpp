#include "tncs_patterns.hpp"

#include <algorithm>

namespace sixfold {
namespace {

/// Whether a translation puts one on the other, copy by copy in any order.
bool are_one_pattern(const Crystal& crystal, const TncsPattern& first, const TncsPattern& second) {
  constexpr double kSameWithin = 0.5;  // Å
  const std::vector<gemmi::Op::Tran> centring = crystal.groups().front()->operations().cen_ops;
  const auto is_lattice_vector = [&](const gemmi::Vec3& vector) {
    return std::ranges::any_of(centring, [&](const gemmi::Op::Tran& point) {
      const gemmi::Fractional rest(vector - gemmi::Vec3(point[0], point[1], point[2]) / gemmi::Op::DEN);
      return crystal.cell().orthogonalize_difference(rest.wrap_to_zero()).length() < kSameWithin;
    });
  };
  return std::ranges::any_of(second, [&](const gemmi::Vec3& origin) {
    return std::ranges::all_of(first, [&](const gemmi::Vec3& copy) {
      return std::ranges::any_of(
          second, [&](const gemmi::Vec3& other) { return is_lattice_vector(origin + copy - other); });
    });
  });
}

}  // namespace

std::vector<int> tncs_orders(const Crystal& crystal, int most) {
  std::vector<int> orders;
  if (!crystal.tncs()) return orders;
  for (const TncsSet& set : crystal.tncs()->sets) {
    if (set.order() <= most && std::ranges::count(orders, set.order()) == 0) orders.push_back(set.order());
  }
  return orders;
}

std::vector<TncsPattern> tncs_patterns(const Crystal& crystal, int order) {
  if (order == 1) return {TncsPattern(1)};
  std::vector<TncsPattern> distinct;
  for (const TncsSet& set : crystal.tncs()->sets) {
    if (set.order() != order) continue;
    for (const double sign : {1, -1}) {
      for (const gemmi::Op& op : primitive_operators(*crystal.groups().front())) {
        TncsPattern pattern(1);
        for (const gemmi::Fractional& shift : set.shifts)
          pattern.push_back(gemmi::rot_as_mat33(op).multiply(shift) * sign);
        const auto is_same = [&](const TncsPattern& known) {
          return are_one_pattern(crystal, pattern, known);
        };
        if (std::ranges::none_of(distinct, is_same)) distinct.push_back(std::move(pattern));
      }
    }
  }
  return distinct;
}

}  // namespace sixfold
