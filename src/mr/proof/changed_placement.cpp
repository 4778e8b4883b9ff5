#include "changed_placement.hpp"

#include <algorithm>
#include <numeric>

#include "sixfold/core/random.hpp"

namespace sixfold {
namespace {

/// Halves the atoms along each axis from `axis` on.
void add_eighths(std::span<int> atoms, std::span<const refine::FlexibleAtom> all, int axis,
                 std::vector<refine::AtomsChange>& eighths) {
  if (axis == 3) {
    eighths.push_back({{atoms.begin(), atoms.end()}, true});
    return;
  }
  std::ranges::stable_sort(atoms, {}, [&](int atom) { return all[atom].position.at(axis); });
  add_eighths(atoms.first(atoms.size() / 2), all, axis + 1, eighths);
  add_eighths(atoms.subspan(atoms.size() / 2), all, axis + 1, eighths);
}

}  // namespace

ChangedPlacement::ChangedPlacement(refine::BentPlacement placement, double llg, const Trials& trials)
    : placement_(std::move(placement)), llg_(llg), trials_(trials) {
  if (trials.scorer().crystal().operators() > 1) all_displaced_ = displaced(0, placement_.model->parts());
}

std::vector<int> ChangedPlacement::atoms_of(int first, int end) const {
  const std::vector<int>& first_atom = placement_.model->first_atom;
  std::vector<int> atoms(first_atom[end] - first_atom[first]);
  std::iota(atoms.begin(), atoms.end(), first_atom[first]);
  return atoms;
}

std::vector<double> ChangedPlacement::llgs_with(std::span<const refine::AtomsChange> changes) const {
  return trials_.cross_validation().llgs_with(placement_, changes, trials_.scorer().scheduler());
}

double ChangedPlacement::without(int first, int end) const {
  return llgs_with(std::array{refine::AtomsChange{atoms_of(first, end), true}}).front();
}

/// The median of a few translations, since one may fall near another origin.
double ChangedPlacement::displaced(int first, int end) const {
  std::array<refine::AtomsChange, 3> changes;
  for (std::size_t i = 0; i < changes.size(); ++i) {
    Random random(first, i);
    const gemmi::Fractional shift{random.uniform(), random.uniform(), random.uniform()};
    changes[i] = {atoms_of(first, end), false, trials_.scorer().crystal().cell().orthogonalize(shift)};
  }
  std::vector<double> llgs = llgs_with(changes);
  std::ranges::sort(llgs);
  return llgs[llgs.size() / 2];
}

double ChangedPlacement::net_llg(int first, int end) const {
  // Parallel copies that lie a Patterson peak apart score wherever they lie together.
  const double anywhere = all_displaced_.value_or(0);
  if (end - first == placement_.model->parts()) return llg_ - anywhere;
  return llg_ - std::max({anywhere, without(first, end), displaced(first, end)});
}

double ChangedPlacement::most_from_an_eighth(int first, int end) const {
  std::vector<int> atoms = atoms_of(first, end);
  std::vector<refine::AtomsChange> eighths;
  add_eighths(atoms, placement_.bent_atoms(), 0, eighths);
  return llg_ - std::ranges::min(llgs_with(eighths));
}

}  // namespace sixfold
