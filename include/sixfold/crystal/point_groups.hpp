// The point groups below and above a crystal's own, on its lattice, and data moved between them.
#pragma once

#include <span>
#include <vector>

#include "sixfold/crystal/dataset.hpp"

namespace sixfold {

/// How far the group's rotations change the cell's metric: about twice the relative error of an edge.
double metric_misfit(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group);
/// What the readers take for an error in the cell.
inline constexpr double kMostMetricMisfit = 0.02;
/// The nearest cell with the group's symmetry.
gemmi::UnitCell symmetrised_cell(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group);

/// A point group's rotations, sorted, as they act on fractional coordinates.
using Rotations = std::vector<gemmi::Op::Rot>;

Rotations rotations_in(const gemmi::SpaceGroup& group);

/// Those of `group` on the axes from which `indexing` leads to its own.
Rotations rotations_before(const gemmi::SpaceGroup& group, const gemmi::Op& indexing);

/// With the cell that `change`, which is right-handed, makes of `cell`.
Indexing indexing_by(const gemmi::Op& change, const gemmi::UnitCell& cell);

struct PointGroupSetting {
  Rotations rotations;             ///< On the axes given.
  Indexing indexing;               ///< To its conventional axes, which are the given ones if possible.
  const gemmi::SpaceGroup* group;  ///< On those, with no screw axes.

  int order() const { return static_cast<int>(rotations.size()); }
};

/// Every proper subgroup, the highest first. Of those that a rotation of `group` turns into each other, one.
std::vector<PointGroupSetting> subgroups_of(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group);
/// Every proper supergroup that the lattice allows, or one within 3° of it; the highest first.
std::vector<PointGroupSetting> supergroups_of(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group);

/// Whether `low`, turned by some rotation of `whole`, is `high` or a subgroup of it.
bool lies_within(const Rotations& low, const Rotations& high, const Rotations& whole);

/// A rotation T for each domain of a twin of `low` that mimics `high`, whose intensity is the mean of I(hT).
/// The identity is first. Their inverses give the further copies in the asymmetric unit of `low`.
std::vector<gemmi::Op> domain_rotations(const Rotations& low, const Rotations& high);

/// Each reflection with all its mates that the subgroup tells apart. They keep its free flag.
ReflectionData expanded(const ReflectionData& data, const PointGroupSetting& subgroup);
Dataset expanded(const Dataset& dataset, const PointGroupSetting& subgroup, ThreadPool& threads);

struct IdentifiedGroup {
  const gemmi::SpaceGroup* group = nullptr;
  gemmi::Transform to_setting;  ///< From the given fractional coordinates to those of `group`.
  double misfit = 0;            ///< The rms error of the translations, in Å.
};

/// The space group nearest to `operators`, on any origin. They act on the given fractional coordinates, and
/// there is one for each rotation of `setting`; any others are passed over.
IdentifiedGroup identify_space_group(const PointGroupSetting& setting,
                                     std::span<const gemmi::Transform> operators);

/// As they act on fractional coordinates; without centring.
std::vector<gemmi::Transform> operator_transforms(const gemmi::SpaceGroup& group);
/// The one of `operators` with that rotation. Null if there is none.
const gemmi::Transform* with_rotation(std::span<const gemmi::Transform> operators,
                                      const gemmi::Op::Rot& rotation);
/// `difference`, less the nearest lattice vector, centring included.
gemmi::Vec3 off_lattice(const gemmi::Vec3& difference, std::span<const gemmi::Op::Tran> centring);

/// The correlation of the normalised amplitudes that a rotation relates, as it would be with no errors of
/// measurement: 1 if the data obey it. Nothing if too few pairs are well measured.
std::optional<double> correlation_under(const Dataset& dataset, const gemmi::Op::Rot& rotation);

}  // namespace sixfold
