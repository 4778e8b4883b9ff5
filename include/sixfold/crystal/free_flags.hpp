// The test set for R-free.
#pragma once

#include <string>

#include "sixfold/crystal/reflection_data.hpp"

namespace sixfold {

/// Leaves no flag unassigned: takes them from `donor` if given (same indexing), else keeps the data's own,
/// and extends or creates them repeatably, keeping twin mates together.
/// Returns a sentence that says which of these it did. Throws InputError if the donor has no flags to give.
std::string complete_free_flags(ReflectionData& data, const ReflectionData* donor = nullptr);

}  // namespace sixfold
