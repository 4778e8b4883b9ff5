// What a twin adds to the table of reflections.
#pragma once

#include "sixfold/refine/xray/data_table.hpp"

namespace sixfold::refine {

/// The likelihood takes the reflections one by one, and so gives the difference between two twin mates only
/// the weight (1 − 2α)². Detwinning each pair as far as its errors allow restores that.
struct PartlyDetwinned {
  PartlyDetwinned(const ReflectionData& data, const Observations& measured, std::span<const TwinDomain> twin);

  Observations observations;  ///< Only `e` and `weight` differ from those measured.
  std::vector<float> left;  ///< For each reflection: the share of the other domains' fractions that is left.
};

/// For each group of reflections: their twin mates that no group holds. Each is listed once.
std::vector<std::vector<gemmi::Miller>> unobserved_mates(const ReflectionData& data,
                                                         const std::vector<std::vector<int>>& groups,
                                                         std::span<const TwinDomain> twin);

/// `reflection_of` is −1 for a row that has no observation.
TwinTable link_twin_mates(const ReflectionData& data, const std::vector<gemmi::Miller>& rows,
                          const std::vector<int>& reflection_of, std::span<const TwinDomain> twin,
                          const std::vector<float>& left);

}  // namespace sixfold::refine
