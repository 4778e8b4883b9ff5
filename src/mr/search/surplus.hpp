// With `copies=auto`: which of the copies that a pass has added are there.
#pragma once

#include "candidate.hpp"

namespace sixfold {

inline const Component& component_of(const Contents& contents, int body) {
  return *std::ranges::find(contents.components, body, &Component::body);
}

/// Whether the cell, or the sequence, gives a reason to expect as many copies.
bool is_expected(const Scorer& scorer, const Contents& contents, const Solution& solution,
                 const Component& component);

/// Refined again, and unbent.
Solution without(const Scorer& scorer, Solution solution, const CopyEvidence& dropped);

/// Takes out the copies that `auto` added on too little evidence. Returns the evidence for those left.
std::vector<CopyEvidence> drop_surplus(const Scorer& scorer, const Contents& contents, Solution& solution,
                                       const SearchSoFar& search);

}  // namespace sixfold
