#include "occupancy.hpp"

#include <algorithm>

namespace sixfold::simulation {
namespace {

constexpr double contact_distance = 3.2;
/// Within one turn of a helix, hydrogen bonds bring atoms closer than that.
constexpr double hydrogen_bond_distance = 2.7;

double closest_approach_in_chain(const AtomTag& a, const AtomTag& b) {
  const int apart = std::abs(a.residue - b.residue);
  if (apart == 0 || (apart == 1 && a.backbone && b.backbone)) return 0;
  return apart <= 4 ? hydrogen_bond_distance : contact_distance;
}

}  // namespace

std::vector<gemmi::Transform> fractional_operators(const gemmi::SpaceGroup& group) {
  std::vector<gemmi::Transform> operators;
  for (const gemmi::Op& op : group.operations())
    operators.push_back({gemmi::rot_as_mat33(op), gemmi::tran_as_vec3(op)});
  return operators;
}

Occupancy::Occupancy(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group)
    : cell_(cell), operators_(fractional_operators(group)) {
  const std::array reciprocal_edges{cell.ar, cell.br, cell.cr};
  for (int axis = 0; axis < 3; ++axis)
    bins_[axis] = std::clamp(static_cast<int>(1 / (reciprocal_edges[axis] * contact_distance)), 1, 256);
  first_in_bin_.assign(static_cast<std::size_t>(bins_[0]) * bins_[1] * bins_[2], -1);
}

std::array<int, 3> Occupancy::bin_of(const gemmi::Fractional& wrapped) const {
  std::array<int, 3> bin{};
  for (int axis = 0; axis < 3; ++axis)
    bin[axis] = std::min(static_cast<int>(wrapped.at(axis) * bins_[axis]), bins_[axis] - 1);
  return bin;
}

bool Occupancy::clashes_in_bin(int bin, const gemmi::Position& wrapped, const gemmi::Position& position,
                               const AtomTag& tag) const {
  for (int i = first_in_bin_[bin]; i >= 0; i = entries_[i].next) {
    const Entry& other = entries_[i];
    const double distance_sq = wrapped.dist_sq(other.wrapped);
    if (distance_sq >= gemmi::sq(contact_distance)) continue;
    const bool same_molecule = !other.is_mate && other.tag.molecule == tag.molecule &&
                               std::abs(position.dist_sq(other.original) - distance_sq) < 1e-6;
    if (!same_molecule || distance_sq < gemmi::sq(closest_approach_in_chain(tag, other.tag))) return true;
  }
  return false;
}

bool Occupancy::clashes(const gemmi::Position& position, const AtomTag& tag) const {
  const gemmi::Fractional home = cell_.fractionalize(position).wrap_to_unit();
  const gemmi::Position wrapped = cell_.orthogonalize(home);
  const std::array<int, 3> centre = bin_of(home);
  // For each axis: the three neighbouring bins, and the lattice vector that brings the atom next to each.
  std::array<std::array<int, 3>, 3> index{};
  std::array<std::array<gemmi::Position, 3>, 3> shift{};
  for (int axis = 0; axis < 3; ++axis)
    for (int step = 0; step < 3; ++step) {
      const int bin = centre[axis] + step - 1;
      const int cells = bin < 0 ? 1 : (bin >= bins_[axis] ? -1 : 0);
      index[axis][step] = bin + cells * bins_[axis];
      shift[axis][step] = gemmi::Position(cell_.orth.mat.column_copy(axis) * cells);
    }
  for (int w = 0; w < 3; ++w)
    for (int v = 0; v < 3; ++v)
      for (int u = 0; u < 3; ++u) {
        const int bin = (index[2][w] * bins_[1] + index[1][v]) * bins_[0] + index[0][u];
        if (first_in_bin_[bin] >= 0 &&
            clashes_in_bin(bin, wrapped + shift[0][u] + shift[1][v] + shift[2][w], position, tag))
          return true;
      }
  return false;
}

void Occupancy::add(const gemmi::Position& position, const AtomTag& tag) {
  const gemmi::Fractional fractional = cell_.fractionalize(position);
  for (std::size_t k = 0; k < operators_.size(); ++k) {
    const gemmi::Fractional wrapped = gemmi::Fractional(operators_[k].apply(fractional)).wrap_to_unit();
    const auto [u, v, w] = bin_of(wrapped);
    const int bin = (w * bins_[1] + v) * bins_[0] + u;
    entries_.push_back({cell_.orthogonalize(wrapped), position, tag, k > 0, bin, first_in_bin_[bin]});
    first_in_bin_[bin] = static_cast<int>(entries_.size()) - 1;
  }
}

void Occupancy::roll_back(std::size_t mark) {
  for (; entries_.size() > mark; entries_.pop_back())
    first_in_bin_[entries_.back().bin] = entries_.back().next;
}

}  // namespace sixfold::simulation
