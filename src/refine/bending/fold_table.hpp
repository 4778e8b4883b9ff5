// The reflections of a cross-validation, in thin shells and patches, on the axes that need the smallest grid.
#pragma once

#include <span>
#include <vector>

#include "sixfold/crystal/observations.hpp"
#include "sixfold/refine/kernels/fold_likelihood.hpp"

namespace sixfold::refine {

/// In Å⁻¹. Neighbouring reflections are correlated where there is much solvent, so whole shells are held out.
constexpr double kFirstShellEdge = 0.1;
constexpr double kFoldShellWidth = 0.02;

/// A primitive cell, and how far to go in it. This much is cheap to find.
struct FoldFrame {
  FoldFrame(const ReflectionData& data, const Observations& observations);

  gemmi::Mat33 axes;        ///< Its edges, as columns, in fractions of the data's cell.
  gemmi::Mat33 orthogonal;  ///< From its fractions to the crystal's orthogonal frame.
  double s_max;             ///< 1/d
  int shells;
  int most_rows;  ///< No table has more.

  double edge_of(int shell) const { return std::min(kFirstShellEdge + kFoldShellWidth * shell, s_max); }
  RealFftShape shape_for(int shell_count) const;
};

struct FoldTable {
  /// `groups` share the data's rotations.
  FoldTable(const FoldFrame& frame, const ReflectionData& data, const Observations& observations,
            std::span<const gemmi::SpaceGroup* const> groups);

  std::vector<int> hkl;  ///< Three to a row.
  std::vector<float> s2;
  std::vector<float> inv_root_epsilon;  ///< Zero for padding.
  std::vector<float> e2, d2, working, inv_w;
  std::vector<int> patch_of_row;
  std::vector<int> twin_mate;  ///< Empty without twinning.
  float twin_fraction = 0;
  std::vector<kernels::Patch> patches;
  std::vector<int> first_row{0};  ///< Of each shell, and one past the last; as is the next.
  std::vector<int> first_patch{0};
  std::vector<kernels::IndexOperator> operators;  ///< Of each group in turn.
  int operator_count = 0;
};

}  // namespace sixfold::refine
