#include "prune_chain.hpp"

#include <algorithm>
#include <cmath>

#include "mutation.hpp"

namespace sixfold {
namespace {

constexpr std::ptrdiff_t kLeastUnalignedDomain = 60;
/// In Å², for neighbours no more alike than by chance; and again for a place that is a mere guess.
constexpr double kAddedB = 30;

bool is_aligned(const AlignedResidue& residue) { return residue.target >= 0; }

/// The residues before the first that aligns, and after the last.
std::pair<std::ptrdiff_t, std::ptrdiff_t> unaligned_ends(const Alignment& alignment) {
  const std::vector<AlignedResidue>& all = alignment.residues;
  return {std::find_if(all.begin(), all.end(), is_aligned) - all.begin(),
          std::find_if(all.rbegin(), all.rend(), is_aligned) - all.rbegin()};
}

/// Where the sequence has more residues, the chain must go another way; and a bond across them would be
/// false.
void open_at_deletions(std::vector<AlignedResidue>& residues, const ChainProfile& profile) {
  for (std::size_t i = 0; i + 1 < residues.size(); ++i) {
    AlignedResidue& before = residues[i];
    AlignedResidue& after = residues[i + 1];
    if (is_aligned(before) && after.target > before.target + 1 &&
        profile.bonds[i] != ChainProfile::Bond::Broken)
      (before.confidence < after.confidence ? before : after).target = -1;
  }
}

/// The B to add to residue `i`: none among identical neighbours, and most where they are unlike or
/// misaligned.
float added_b(const std::vector<AlignedResidue>& residues, std::ptrdiff_t i) {
  constexpr std::ptrdiff_t reach = 5;
  double similarity = 0;
  double weights = 0;
  for (std::ptrdiff_t n = std::max<std::ptrdiff_t>(i - reach, 0); n <= i + reach && n < std::ssize(residues);
       ++n) {
    const auto weight = static_cast<double>(reach + 1 - std::abs(n - i));
    similarity += weight * residues[n].similarity;
    weights += weight;
  }
  return static_cast<float>(kAddedB * (2 - similarity / weights - residues[i].confidence));
}

void add_b(gemmi::Atom& atom, float b) {
  atom.b_iso = (atom.aniso.nonzero() ? static_cast<float>(atom.b_eq()) : atom.b_iso) + std::max(b, 0.0F);
  atom.aniso = {0, 0, 0, 0, 0, 0};
}

}  // namespace

bool has_unaligned_domain(const Alignment& alignment) {
  const auto [before, after] = unaligned_ends(alignment);
  return std::max(before, after) >= kLeastUnalignedDomain;
}

PrunedChain prune_chain(const gemmi::Chain& chain, const Alignment& alignment, const Sequence& sequence,
                        bool keep_domains) {
  const ChainProfile profile(chain);
  std::vector<AlignedResidue> aligned = alignment.residues;
  open_at_deletions(aligned, profile);
  const auto [before, after] = unaligned_ends(alignment);
  const std::ptrdiff_t last = std::ssize(aligned) - 1 - after;
  PrunedChain pruned{gemmi::Chain(chain.name)};
  for (std::ptrdiff_t i = 0; i < std::ssize(aligned); ++i) {
    const bool in_domain =
        (i < before && before >= kLeastUnalignedDomain) || (i > last && after >= kLeastUnalignedDomain);
    if (!is_aligned(aligned[i]) && !(keep_domains && in_domain)) continue;
    gemmi::Residue residue = *profile.residues[i];
    const std::ptrdiff_t nearest = std::clamp(i, before, last);
    residue.seqid = {alignment.residues[nearest].target + 1 + static_cast<int>(i - nearest), ' '};
    residue.label_seq.reset();
    if (!in_domain) {
      residue.label_seq = residue.seqid.num;
      const std::string& name = sequence.residues[aligned[i].target];
      const bool changes = !name.empty() && name != residue.name;
      if (changes) mutate(residue, name);
      pruned.cut_back += changes ? 1 : 0;
      if (aligned[i].target + 1 < std::ssize(sequence.residues))
        std::erase_if(residue.atoms, [](const gemmi::Atom& atom) { return atom.name == "OXT"; });
      const float b = added_b(aligned, i);
      for (gemmi::Atom& atom : residue.atoms) add_b(atom, b);
    }
    if (residue.atoms.empty()) continue;
    pruned.new_ids.emplace(profile.residues[i]->seqid, residue);
    pruned.chain.residues.push_back(std::move(residue));
  }
  return pruned;
}

}  // namespace sixfold
