#include "chain_match.hpp"

#include <algorithm>

#include "../preparation.hpp"
#include "domains.hpp"
#include "sixfold/model/point_grid.hpp"

namespace sixfold {
namespace {

/// As log odds. A file is offered as a model, so its best chain needs less evidence than its partners do.
/// One unrelated pair in twenty has this much.
constexpr double kEvidenceOfBestChain = 1;
constexpr double kChainContact = 10;

/// Unrelated proteins share their histidine tags, and the linkers and protease sites that come with them.
ChainProfile without_tags(ChainProfile chain) {
  constexpr std::ptrdiff_t kLeastRun = 5;
  constexpr std::ptrdiff_t kLinker = 15;
  const auto mask = [](const auto& begin, const auto& end) {
    const auto reach = begin + std::min((end - begin) / 2, 2 * kLinker);
    const auto run = std::search_n(begin, reach, kLeastRun, letter_of("HIS"));
    if (run != reach) std::fill(begin, run + std::min(end - run, kLeastRun + kLinker), kUnknownLetter);
  };
  mask(chain.letters.begin(), chain.letters.end());
  mask(chain.letters.rbegin(), chain.letters.rend());
  return chain;
}

/// A short motif in common makes no model.
bool covers_enough(const Alignment& alignment, std::size_t sequence_length) {
  const std::size_t shorter = std::min(alignment.residues.size(), sequence_length);
  return static_cast<std::size_t>(alignment.aligned) >= std::min(kLeastDomain, shorter / 2 + 1);
}

}  // namespace

bool cover_the_same(const ChainMatch& a, const ChainMatch& b) {
  const int shared = std::min(a.last, b.last) - std::max(a.first, b.first);
  return a.sequence == b.sequence && 3 * shared >= std::min(a.last - a.first, b.last - b.first);
}

ChainMatcher::ChainMatcher(std::span<const Sequence> sequences) : sequences_(sequences) {
  for (const Sequence& sequence : sequences)
    std::ranges::transform(sequence.residues, std::back_inserter(letters_.emplace_back()), letter_of);
}

std::optional<ChainMatch> ChainMatcher::best_match(const ChainProfile& chain) const {
  if (!chain.has_own_sequence()) return {};
  ChainMatch best{.evidence = kEvidenceOfBestChain};
  bool found = false;
  const ChainProfile untagged = without_tags(chain);
  for (std::size_t s = 0; s < sequences_.size(); ++s) {
    if (sequences_[s].is_nucleic_acid() != chain.is_nucleic_acid) continue;
    if (const double evidence = log_odds_of_kinship(untagged, letters_[s]); evidence > best.evidence) {
      best = {s, evidence};
      found = true;
    }
  }
  if (!found) return {};
  best.alignment = align(chain, letters_[best.sequence]);
  if (!covers_enough(best.alignment, letters_[best.sequence].size())) return {};
  best.first = INT_MAX;
  for (const AlignedResidue& residue : best.alignment.residues) {
    if (residue.target >= 0) best.first = std::min(best.first, best.last = residue.target);
  }
  return best;
}

ChainMatches ChainMatcher::match(const gemmi::Model& model) {
  ChainMatches matches;
  double highest = 0;
  for (const gemmi::Chain& chain : model.chains) {
    const ChainProfile profile(chain);
    const auto [entry, is_new] = known_.try_emplace({profile.letters, profile.is_nucleic_acid});
    if (is_new) entry->second = best_match(profile);
    if (matches.emplace_back(entry->second)) highest = std::max(highest, entry->second->evidence);
  }
  for (std::optional<ChainMatch>& one : matches) {
    if (one && one->evidence < std::min(kEvidenceBeyondDoubt, highest / 2)) one.reset();
  }
  return matches;
}

std::vector<bool> choose_one_set(const gemmi::Model& model, const ChainMatches& matches) {
  std::vector<bool> chosen(matches.size());
  std::vector<bool> open;
  for (const std::optional<ChainMatch>& match : matches) open.push_back(match.has_value());
  std::vector<int> contacts(matches.size());
  while (true) {
    std::optional<std::size_t> next;
    const auto claim = [&](std::size_t c) { return std::pair(contacts[c], matches[c]->evidence); };
    for (std::size_t c = 0; c < matches.size(); ++c) {
      if (open[c] && (!next || claim(c) > claim(*next))) next = c;
    }
    if (!next) return chosen;
    chosen[*next] = true;
    std::vector<gemmi::Vec3> trace;
    for (const gemmi::Residue& residue : model.chains[*next].residues)
      trace.push_back(central_atom(residue).pos);
    const PointGrid grid(trace, kChainContact);
    for (std::size_t c = 0; c < matches.size(); ++c) {
      open[c] = open[c] && c != *next && !cover_the_same(*matches[c], *matches[*next]);
      if (!open[c]) continue;
      for (const gemmi::Residue& residue : model.chains[c].residues)
        contacts[c] += grid.nearest(central_atom(residue).pos) ? 1 : 0;
    }
  }
}

}  // namespace sixfold
