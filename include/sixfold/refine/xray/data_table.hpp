// The reflections as refinement lays them out: in shells, the working set before the free set.
#pragma once

#include <span>
#include <vector>

#include "sixfold/crystal/observations.hpp"
#include "sixfold/maps/model_fit.hpp"

namespace sixfold::refine {

struct DataShell {
  double s2 = 0;         ///< The mean of 1/d². This and the next three are of the working set.
  double fitted = 0;     ///< The reflections that are not outliers.
  double weight_sq = 0;  ///< The sum of their squared weights.
  double power = 0;      ///< The sum of their expected true E², so weighted.
  double work_f = 0;     ///< The sum of the amplitudes, outliers included; as is the next.
  double free_f = 0;
};

/// How the rows of a twin mix. See TwinView and TwinSlopes.
struct TwinTable {
  std::vector<float> fractions;  ///< The model's own domain first. Empty if there is no twin.
  std::vector<int> mates;
  std::vector<float> shares;
  std::vector<int> first_pull;
  std::vector<int> pulls_on;
};

struct DataTable {
  /// Twin mates share their free flag. One that was not observed gets a row of no weight.
  DataTable(const ReflectionData& data, const Observations& measured, std::span<const TwinDomain> domains);

  int shell_count() const { return static_cast<int>(shells.size()); }
  int rows() const { return static_cast<int>(hkl.size()); }
  int work_rows() const;

  std::vector<DataShell> shells;
  std::vector<gemmi::Miller> hkl;  ///< 0 0 0 in padding.
  std::vector<float> values;       ///< [DataColumn][row]
  std::vector<int> shell_of_block;
  std::vector<int> first_column;  ///< Of each group, and one past the last.
  TwinTable twin;
  int work_reflections = 0;
  int free_reflections = 0;
};

}  // namespace sixfold::refine
