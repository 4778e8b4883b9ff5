// Which sequence each chain of a model stands for, and which chains make one set of them.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "alignment.hpp"
#include "sixfold/model/sequence.hpp"

namespace sixfold {

/// As log odds.
inline constexpr double kEvidenceBeyondDoubt = 7;

struct ChainMatch {
  std::size_t sequence = 0;  ///< The first of those that are alike.
  double evidence = 0;
  Alignment alignment;
  int first = 0;  ///< The ends of what it covers, as places in the sequence.
  int last = 0;
};

bool cover_the_same(const ChainMatch& a, const ChainMatch& b);

/// One for each chain of a MODEL.
using ChainMatches = std::vector<std::optional<ChainMatch>>;

class ChainMatcher {
 public:
  explicit ChainMatcher(std::span<const Sequence> sequences);

  ChainMatches match(const gemmi::Model& model);

 private:
  std::optional<ChainMatch> best_match(const ChainProfile& chain) const;

  std::span<const Sequence> sequences_;
  std::vector<std::vector<Letter>> letters_;
  /// Copies and conformers of a chain are aligned once, and so alike.
  std::map<std::pair<std::vector<Letter>, bool>, std::optional<ChainMatch>> known_;
};

/// Whether each chain is in the set: the best match, and then those closest to it that cover something new.
std::vector<bool> choose_one_set(const gemmi::Model& model, const ChainMatches& matches);

}  // namespace sixfold
