// Rigid bodies fitted to the intensities of a perfect twin, and scored on reflections that the fit left out.
// A target that knows of no twinning cannot do this: it pulls copies that nearly obey the twin law onto it.
#pragma once

#include <memory>
#include <vector>

#include "sixfold/crystal/point_groups.hpp"
#include "sixfold/model/body.hpp"
#include "sixfold/mr/transform/transform.hpp"

namespace sixfold {

/// The measurements on which placements in different point groups are compared. Each counts once.
struct ReflectionSample {
  struct Row {
    gemmi::Vec3 hkl;
    float e = 0;
    float weight_sq = 0;  ///< D²
    float tau = 1;
    int shell = 0;
    int fold = 0;
  };
  static constexpr int kFolds = 4;

  std::vector<Row> rows;
  int shells = 1;
  double d_min = 0;
};

/// From the work set: one of each set of reflections that `highest` relates, if it is in a general position.
ReflectionSample sample_reflections(const Dataset& dataset, const Rotations& highest);

struct RigidPiece {
  std::shared_ptr<const MolecularTransform> transform;
  gemmi::Vec3 spread;
  double weight = 1;
  gemmi::Transform to_crystal;  ///< From the body frame.
  gemmi::Transform to_body_frame;
  std::size_t molecule = 0;  ///< The caller's number for it, which its mates keep.

  /// From where its file has it.
  gemmi::Transform move() const { return to_crystal.combine(to_body_frame); }
};

/// Where its file has it.
RigidPiece rigid_piece(const Body& body, const ReflectionSample& sample, ThreadPool& threads);

struct TwinnedCrystal {
  gemmi::UnitCell cell;
  std::vector<gemmi::Transform> operators;  ///< On fractional coordinates, without centring.
  std::vector<gemmi::Mat33> domains;        ///< A sample's h is h·M in each. They are of one size.
  std::vector<RigidPiece> pieces;
};

/// The same crystal, described as a twin of a subgroup. The rotations are on its own axes.
TwinnedCrystal in_subgroup(const TwinnedCrystal& crystal, const Rotations& own, const Rotations& subgroup);

/// Less any pieces that it is clearly better without. To a search that knows of no twinning, a copy's image
/// in the other domain fits about as well as the copy does.
TwinnedCrystal without_surplus(const TwinnedCrystal& crystal, const ReflectionSample& sample,
                               ThreadPool& threads);

struct TwinnedFit {
  TwinnedCrystal crystal;    ///< Fitted to the whole sample.
  std::vector<double> llgs;  ///< Of each row, by a fit to the other folds.
};

/// The amplitudes have one kind of distribution for any number of domains, so a twin of copies that obey its
/// law scores exactly as the higher group does.
TwinnedFit fit_twinned(const TwinnedCrystal& start, const ReflectionSample& sample, ThreadPool& threads);

}  // namespace sixfold
