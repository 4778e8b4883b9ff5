// The test set for R-free.
#pragma once

#include <string>

#include "sixfold/crystal/reflection_data.hpp"

namespace sixfold {

/// Whether `free` of `flagged` reflections, extended to all `total`, are under 100 and under 2%. R-free from
/// n reflections is uncertain by about R/√n.
inline bool is_too_small_a_test_set(std::size_t free, std::size_t flagged, std::size_t total) {
  return free * total < 100 * flagged && free * 50 < flagged;
}

/// Leaves no flag unassigned: takes them from `donor` if given (same indexing), else keeps the data's own,
/// and extends or creates them repeatably, keeping twin mates together. Too small a test set is replaced.
/// Returns a sentence that says which of these it did. Throws InputError if the donor has no flags to give.
std::string complete_free_flags(ReflectionData& data, const ReflectionData* donor = nullptr);

/// Gives the reflections that these laws mix one flag, or the working set would tell of the free set. Returns
/// a sentence on what that changed, if anything.
std::string keep_twin_mates_together(ReflectionData& data, const std::vector<gemmi::Op>& laws);

}  // namespace sixfold
