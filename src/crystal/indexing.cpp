// A change of basis P has the new axes as its columns, in terms of the old. Indices become hP, and
// fractional coordinates P⁻¹x.
#include "sixfold/crystal/indexing.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include <gemmi/cellred.hpp>

#include "conventional_axes.hpp"
#include "intensities.hpp"
#include "sixfold/crystal/symmetry.hpp"

namespace sixfold {
namespace {

using gemmi::Op;
using Axes = std::array<gemmi::Vec3, 3>;
using Triple = std::array<int, 3>;

Axes axes_after(const gemmi::UnitCell& cell, const Op& change) {
  const gemmi::Mat33 axes = cell.orth.mat.multiply(gemmi::rot_as_mat33(change));
  return {axes.column_copy(0), axes.column_copy(1), axes.column_copy(2)};
}

double length_mismatch(const gemmi::Vec3& axis, const gemmi::Vec3& target) {
  return std::abs(axis.length() / target.length() - 1);
}

double mismatch(const Axes& axes, const Axes& target) {
  double largest = 0;
  for (int i = 0; i < 3; ++i) {
    const int next = (i + 1) % 3;
    const double angle = axes[i].angle(axes[next]) - target[i].angle(target[next]);
    largest = std::max({largest, length_mismatch(axes[i], target[i]), std::abs(angle)});
  }
  return largest;
}

gemmi::UnitCell cell_of(const Axes& axes) {
  // Rounding keeps right angles exactly right.
  const auto tidy = [](double x) { return std::round(x * 1e7) / 1e7; };
  const auto angle = [&](int i, int j) { return tidy(gemmi::deg(axes[i].angle(axes[j]))); };
  return {tidy(axes[0].length()),
          tidy(axes[1].length()),
          tidy(axes[2].length()),
          angle(1, 2),
          angle(2, 0),
          angle(0, 1)};
}

/// Every basis of the lattice with the reduced `axes` that resembles the reduced `target`.
std::vector<Op> similar_bases(const Axes& axes, const Axes& target, double tolerance) {
  const auto vector_of = [&](const Triple& n) { return axes[0] * n[0] + axes[1] * n[1] + axes[2] * n[2]; };
  std::array<std::vector<Triple>, 3> columns;
  for (int n = 0; n < 125; ++n) {
    const Triple steps{n / 25 - 2, n / 5 % 5 - 2, n % 5 - 2};
    for (int i = 0; i < 3; ++i) {
      if (length_mismatch(vector_of(steps), target[i]) <= tolerance) columns[i].push_back(steps);
    }
  }
  std::vector<Op> bases;
  for (const Triple& a : columns[0]) {
    for (const Triple& b : columns[1]) {
      for (const Triple& c : columns[2]) {
        Op basis = Op::identity();
        for (int i = 0; i < 3; ++i) basis.rot[i] = {a[i] * Op::DEN, b[i] * Op::DEN, c[i] * Op::DEN};
        if (std::abs(basis.det_rot()) != Op::DEN * Op::DEN * Op::DEN) continue;
        if (mismatch({vector_of(a), vector_of(b), vector_of(c)}, target) <= tolerance) bases.push_back(basis);
      }
    }
  }
  return bases;
}

/// Whether P⁻¹SP is a target rotation for each of the data's rotations S.
bool carries_rotations(const Op& change, const std::vector<Op>& data_ops, const std::vector<Op>& target_ops) {
  return std::ranges::all_of(data_ops, [&](const Op& op) {
    const Op::Rot moved = op.combine(change).rot;
    return std::ranges::any_of(target_ops,
                               [&](const Op& target) { return change.combine(target).rot == moved; });
  });
}

/// Orders operators by how plainly they read. The identity is the plainest.
auto plainness(const Op& op) {
  int size = 0;
  int negatives = 0;
  for (const auto& row : op.rot) {
    for (const int element : row) {
      size += std::abs(element);
      negatives += element < 0 ? 1 : 0;
    }
  }
  return std::tuple(op.rot != Op::identity().rot, size, negatives, op.negated_rot());
}

Op plainest_equivalent(const Op& change, const std::vector<Op>& data_ops) {
  Op best = change;
  for (const Op& op : data_ops) {
    const Op other{op.combine(change).rot, {}};
    if (plainness(other) < plainness(best)) best = other;
  }
  return best;
}

/// Reindexes and sorts. Returns the old place of each reflection.
std::vector<std::size_t> move_reflections(ReflectionData& data, const Indexing& indexing,
                                          const gemmi::SpaceGroup& group) {
  const gemmi::ReciprocalAsu asu(&group);
  const gemmi::GroupOps ops = group.operations();
  for (Reflection& reflection : data.reflections) {
    const auto [hkl, keeps_sign] = asu.to_asu_sign(indexing.op.apply_to_hkl(reflection.hkl), ops);
    reflection.hkl = hkl;
    if (!keeps_sign) std::swap(reflection.plus, reflection.minus);
  }
  data.cell = indexing.cell;
  data.space_group = &group;

  std::vector<std::size_t> order(data.reflections.size());
  std::iota(order.begin(), order.end(), 0);
  if (std::ranges::is_sorted(data.reflections, {}, &Reflection::hkl)) return order;
  std::ranges::stable_sort(order, {},
                           [&](std::size_t i) -> const Triple& { return data.reflections[i].hkl; });
  return order;
}

template <class Item>
void permute(std::vector<Item>& items, const std::vector<std::size_t>& order) {
  std::vector<Item> moved;
  moved.reserve(order.size());
  for (const std::size_t i : order) moved.push_back(items[i]);
  items = std::move(moved);
}

}  // namespace

Op reduction(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group) {
  gemmi::GruberVector gruber(cell, group.centring_type(), true);
  gruber.niggli_reduce(1e-7 * std::cbrt(cell.volume * cell.volume));
  return *gruber.change_of_basis;
}

Indexing indexing_by(const Op& change, const gemmi::UnitCell& cell) {
  return {change, change.rot == Op::identity().rot ? cell : cell_of(axes_after(cell, change))};
}

std::string Indexing::name() const { return op.as_hkl().triplet(); }

std::vector<Indexing> find_indexings(const gemmi::UnitCell& data_cell, const gemmi::SpaceGroup& data_group,
                                     const gemmi::UnitCell& target_cell,
                                     const gemmi::SpaceGroup& target_group, double tolerance) {
  if (data_group.point_group() != target_group.point_group()) return {};
  if (!(data_cell.volume > 0 && target_cell.volume > 0)) return {};
  const std::vector<Op> data_ops = data_group.operations().sym_ops;
  const std::vector<Op> target_ops = target_group.operations().sym_ops;
  const Op data_reduction = reduction(data_cell, data_group);
  const Op target_reduction = reduction(target_cell, target_group);
  const Op target_restoration = target_reduction.inverse();

  std::vector<Indexing> found;
  // One strain shows differently in the two cells, so the reduced ones are matched more loosely.
  for (const Op& basis : similar_bases(axes_after(data_cell, data_reduction),
                                       axes_after(target_cell, target_reduction), 2 * tolerance + 1e-9)) {
    const Op any = data_reduction.combine(basis).combine(target_restoration);
    if (any.det_rot() <= 0 || !carries_rotations(any, data_ops, target_ops)) continue;
    const Op change = plainest_equivalent(any, data_ops);
    if (std::ranges::any_of(found, [&](const Indexing& known) { return known.op.rot == change.rot; }))
      continue;
    const Axes axes = axes_after(data_cell, change);
    const double difference = std::round(mismatch(axes, axes_after(target_cell, Op::identity())) * 1e9) / 1e9;
    if (difference > tolerance) continue;
    found.push_back({change, indexing_by(change, data_cell).cell, difference});
  }
  std::ranges::sort(found, {}, [](const Indexing& one) {
    return std::tuple(one.op.rot != Op::identity().rot, one.cell_mismatch, plainness(one.op));
  });
  return found;
}

void reindex(ReflectionData& data, const Indexing& indexing, const gemmi::SpaceGroup& group) {
  permute(data.reflections, move_reflections(data, indexing, group));
}

void reindex(ReflectionData& data, Observations& observations, const Indexing& indexing,
             const gemmi::SpaceGroup& group) {
  const std::vector<std::size_t> order = move_reflections(data, indexing, group);
  permute(data.reflections, order);
  permute(observations.values, order);

  DataStatistics& statistics = observations.statistics;
  for (const std::string& text : symmetry_warnings(statistics)) std::erase(statistics.warnings, text);
  if (statistics.tncs) {
    const gemmi::Mat33 to_new_axes = gemmi::rot_as_mat33(indexing.op).inverse();
    for (TncsSet& set : statistics.tncs->sets) {
      for (gemmi::Fractional& shift : set.shifts)
        shift = gemmi::Fractional(to_new_axes.multiply(shift)).wrap_to_unit();
    }
  }
  statistics.twinning.laws = twin_laws(data.cell, group);
  if (!statistics.twinning.lower_symmetry.empty()) statistics.twinning.lower_symmetry = lower_symmetry(group);
  for (std::string& text : symmetry_warnings(statistics)) statistics.warnings.push_back(std::move(text));
}

}  // namespace sixfold
