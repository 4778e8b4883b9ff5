// Aligns a model's chain to a sequence, by summing over all alignments (Durbin et al. 1998, chapter 4). At a
// quarter identity the best single one is wrong in many places, and the sum says where.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <gemmi/model.hpp>

namespace sixfold {

/// An index among the 20 amino acids or the 4 bases, or else kUnknownLetter.
using Letter = std::uint8_t;
inline constexpr Letter kUnknownLetter = 20;

/// A modified residue has its parent's.
Letter letter_of(const std::string& residue_name);

/// A chain as the alignment sees it.
struct ChainProfile {
  enum class Bond : std::uint8_t { Regular, Loop, Broken };

  explicit ChainProfile(const gemmi::Chain& chain);

  std::vector<const gemmi::Residue*> residues;
  std::vector<Letter> letters;
  std::vector<Bond> bonds;  ///< To the next residue. Gaps are rare in helices and strands.
  bool is_nucleic_acid = false;

  /// False for polyalanine and the like.
  bool has_own_sequence() const;
};

struct AlignedResidue {
  int target = -1;        ///< Its place in the sequence, from 0; negative if it has none.
  double confidence = 0;  ///< The probability of that place.
  double similarity = 0;  ///< Its expected substitution score, as a share of an identical residue's.
};

struct Alignment {
  std::vector<AlignedResidue> residues;
  int aligned = 0;
  int identical = 0;

  double identity() const { return aligned > 0 ? static_cast<double>(identical) / aligned : 0; }
};

/// The logarithm of the Bayes factor for the two being related, as wholes or in part.
double log_odds_of_kinship(const ChainProfile& chain, std::span<const Letter> sequence);

/// The alignment with the most residues expected to be right.
Alignment align(const ChainProfile& chain, std::span<const Letter> sequence);

}  // namespace sixfold
