// Which copies, chains and domains are believed, and on what grounds.
#pragma once

#include <vector>

#include "sixfold/mr/verdict/evidence.hpp"

namespace sixfold {

enum class Grounds {
  None,
  Rigid,  ///< Its rigid-body LLG and TFZ; and the proof, if there was one, does not speak against it.
  Proved,
  AnomalousPeak
};

/// In one copy, or one set that translational NCS relates.
struct Belief {
  Grounds grounds = Grounds::None;
  std::vector<std::vector<bool>> parts;  ///< As CopyEvidence lists them.
  double unsupported_share = 0;          ///< Of the scattering of any of its copies, at most.

  explicit operator bool() const { return grounds != Grounds::None; }
};

std::vector<Belief> beliefs_in(const SearchEvidence& evidence);

/// False if the LLG of a random translation shows that only some of the symmetry mates agree.
bool do_all_mates_agree(const Proof& proof);

/// The greater of its net LLGs, rigid and bent.
inline double best_net_llg(const CopyEvidence& copy) {
  return copy.bent ? std::max(copy.net_llg, copy.bent->net_llg) : copy.net_llg;
}

}  // namespace sixfold
