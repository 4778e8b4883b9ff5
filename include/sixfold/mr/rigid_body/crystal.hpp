// The data's side of a search: reflections in the kernels' form, and the space groups to weigh.
#pragma once

#include <optional>
#include <span>

#include "sixfold/crystal/observations.hpp"
#include "sixfold/crystal/symmetry.hpp"
#include "sixfold/mr/rigid_body/likelihood_target.hpp"
#include "sixfold/mr/rigid_body/map_grid.hpp"
#include "sixfold/mr/rigid_body/orientations.hpp"

namespace sixfold {

/// An expected LLG at which a right placement stands far out from chance. Higher resolution only costs time.
constexpr double kAmpleLlg = 225;

enum class ReflectionChoice { All, WorkSet };

/// Leaves out outliers, and whatever is absent in any candidate group, so that all groups are scored on one
/// set. Within a shell, neighbours in reciprocal space are neighbours in the table. `cut` is made one of the
/// limits.
ReflectionTable make_reflection_table(const ReflectionData& data, const Observations& observations,
                                      double d_min, ReflectionChoice choice, std::optional<double> cut = {});

kernels::Symmetry make_symmetry(const gemmi::UnitCell& cell,
                                std::span<const gemmi::SpaceGroup* const> groups);

class Crystal {
 public:
  /// The tables reach `d_min`. `search_d_min` overrides the search resolution.
  Crystal(const ReflectionData& data, const Observations& observations, SpaceGroupChoice choice, double d_min,
          std::optional<double> search_d_min);

  const gemmi::UnitCell& cell() const { return cell_; }
  /// Every group with the data's point group and lattice: the data's own, the others to be tried, and the
  /// rest.
  const std::vector<const gemmi::SpaceGroup*>& groups() const { return groups_; }
  int groups_tried() const { return groups_tried_; }
  int operators() const { return symmetry_.operators; }
  const PointGroup& point_group() const { return point_group_; }
  double asu_volume() const { return asu_volume_; }
  const std::optional<TranslationalNcs>& tncs() const { return tncs_; }
  /// The lattice's other rotations, in the orthogonal frame.
  const std::vector<Quaternion>& twin_rotations() const { return twin_rotations_; }
  /// The mark of data merged in too high a point group.
  bool is_twinned_without_a_law() const { return twinning_suspected_ && twin_rotations_.empty(); }
  /// By how much repeated measurements can raise the LLG of a wrong model; 1 unless the data are expanded.
  double llg_inflation() const { return llg_inflation_; }
  const ReflectionTable& table(ReflectionChoice choice = ReflectionChoice::All) const;

  /// In the groups to be tried, with no bodies.
  LikelihoodTarget target(const ResolutionCut& limit) const;
  /// With every reflection of that choice.
  LikelihoodTarget full_target(ReflectionChoice choice) const;

  /// What `added` is expected to add to the LLG of `fixed`, with the reflections up to `limit`.
  double expected_llg(std::span<const Pose> fixed, std::span<const Pose> added,
                      const ResolutionCut& limit) const;
  /// The limits that a search may use, lowest resolution first; never empty.
  std::span<const ResolutionCut> search_limits() const { return search_limits_; }
  /// The lowest resolution at which `added` has an expected LLG of `wanted`, or most of all that it can.
  ResolutionCut search_limit(std::span<const Pose> fixed, std::span<const Pose> added, double wanted) const;
  /// The first limit that reaches `d_min`, or else the last.
  ResolutionCut limit_reaching(double d_min) const;
  MapGrid map_grid(bool with_fixed, const ResolutionCut& limit) const;

 private:
  struct Shell {
    double s2 = 0;
    double weight = 0;  ///< Σ d⁴/(2w)
  };

  gemmi::UnitCell cell_;
  std::vector<const gemmi::SpaceGroup*> groups_;
  int groups_tried_;
  kernels::Symmetry symmetry_{};
  PointGroup point_group_;
  MapGrids map_grids_;
  double asu_volume_;
  std::optional<TranslationalNcs> tncs_;
  std::vector<Quaternion> twin_rotations_;
  bool twinning_suspected_ = false;
  double llg_inflation_ = 1;
  std::shared_ptr<const ReflectionTable> all_;
  std::shared_ptr<const ReflectionTable> work_;
  std::vector<Shell> shells_;
  std::vector<ResolutionCut> search_limits_;
};

struct WeightedVector;
/// The coefficients of the likelihood's first-order term, with nothing fixed, for the fast rotation function.
std::vector<WeightedVector> patterson_weights(const Crystal& crystal, const Pose& model,
                                              const ResolutionCut& limit);

}  // namespace sixfold
