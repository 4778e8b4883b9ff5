// A model's chain, made as like the crystal's as their alignment allows.
#pragma once

#include <map>

#include "chain_match.hpp"

namespace sixfold {

struct PrunedChain {
  gemmi::Chain chain;
  std::map<gemmi::SeqId, gemmi::ResidueId> new_ids;  ///< Of the residues that are left, by their old numbers.
  int cut_back = 0;                                  ///< Changed residues.
};

/// Whether an end of the chain that does not align is long enough to be a domain, as a fusion partner is.
bool has_unaligned_domain(const Alignment& alignment);

/// With `keep_domains`, such ends stay as they are, and are numbered on from the sequence.
PrunedChain prune_chain(const gemmi::Chain& chain, const Alignment& alignment, const Sequence& sequence,
                        bool keep_domains);

}  // namespace sixfold
