#include "alignment.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <gemmi/polyheur.hpp>
#include <gemmi/resinfo.hpp>
#include <gemmi/seqalign.hpp>

#include "../preparation.hpp"

namespace sixfold {
namespace {

/// In the order of gemmi's BLOSUM62.
constexpr std::string_view kAminoAcidLetters = "ARNDCQEGHILKMFPSTWYV";
constexpr std::string_view kBaseLetters = "ACGT";
constexpr double kIdenticalScore = 4;
/// BLOSUM62 is in half-bits; search models are more distant than the pairs that it was counted from.
constexpr double kBitsPerScore = 0.4;

// Probabilities.
constexpr double kGapInHelixOrStrand = 0.02;
constexpr double kGapInLoop = 0.06;
constexpr double kLongerInsertion = 0.9;
constexpr double kLongerDeletion = 0.8;
constexpr double kDeletionAtABreak = 0.8;
constexpr double kLongerDeletionAtABreak = 0.95;
constexpr double kInnerEnd = 0.001;

/// Sums are scaled down by this whenever they pass it.
constexpr double kLargestSum = 1e50;

double substitution_score(Letter a, Letter b, bool nucleic) {
  if (a == kUnknownLetter || b == kUnknownLetter) return 0;
  if (nucleic) return a == b ? kIdenticalScore : -kIdenticalScore;  // As for 75% identity.
  return gemmi::AlignmentScoring::blosum62()->score_matrix[a * kAminoAcidLetters.size() + b];
}

struct Kinship {
  double closeness = 0;        ///< Up to 1; it makes changes and gaps rarer than among distant relatives.
  double odds_of_a_match = 1;  ///< Beyond what the letters say.
};

/// A fold outlasts its sequence, so relatives go on matching where their letters are no longer alike.
constexpr Kinship kDistantRelatives{0, 1.2};

/// The probabilities of what follows a matched residue of the chain.
struct Transitions {
  double insertion = 0;  ///< Residues that the sequence lacks.
  double deletion = 0;   ///< Residues that the chain lacks.
  double longer_deletion = 0;

  double match() const { return 1 - insertion - deletion; }
};

/// A pair hidden Markov model, as odds against unrelated sequences. Rows are the chain's residues.
class PairModel {
 public:
  PairModel(const ChainProfile& chain, std::span<const Letter> sequence, Kinship kinship)
      : chain_(chain), sequence_(sequence), rows_(chain.letters.size()), columns_(sequence.size()) {
    set_odds(kinship);
    for (const ChainProfile::Bond bond : chain.bonds) {
      const double gap =
          (bond == ChainProfile::Bond::Regular ? kGapInHelixOrStrand : kGapInLoop) * (1 - kinship.closeness);
      transitions_.push_back(bond == ChainProfile::Bond::Broken
                                 ? Transitions{gap, kDeletionAtABreak, kLongerDeletionAtABreak}
                                 : Transitions{gap, gap, kLongerDeletion});
    }
  }

  double log_odds() const {
    const auto rows = static_cast<double>(rows_);
    const auto columns = static_cast<double>(columns_);
    return forward(nullptr, nullptr) - std::log(rows + columns + kInnerEnd * rows * columns);
  }

  /// The probability that each residue of the chain is each of the sequence, row by row.
  std::vector<double> posteriors() const;

 private:
  void set_odds(Kinship kinship);
  /// An alignment starts and ends where one of the two does, or else at a cost.
  double end_weight(bool at_an_end) const { return at_an_end ? 1 : kInnerEnd; }
  double forward(double* matches, double* log_scales) const;

  const ChainProfile& chain_;
  std::span<const Letter> sequence_;
  std::size_t rows_;
  std::size_t columns_;
  std::array<std::array<double, kUnknownLetter + 1>, kUnknownLetter + 1> odds_{};
  std::vector<Transitions> transitions_;
};

void PairModel::set_odds(Kinship kinship) {
  const double identical_odds = chain_.is_nucleic_acid ? 4 : 17;
  std::array<double, kUnknownLetter + 1> shares{};
  for (const Letter letter : sequence_) shares[letter] += 1 / static_cast<double>(columns_);
  for (Letter own = 0; own <= kUnknownLetter; ++own) {
    auto& row = odds_[own];
    double mean = 0;
    for (Letter other = 0; other <= kUnknownLetter; ++other) {
      row[other] = std::exp2(kBitsPerScore * substitution_score(own, other, chain_.is_nucleic_acid));
      if (own != kUnknownLetter && other != kUnknownLetter)
        row[other] = std::lerp(row[other], own == other ? identical_odds : 0, kinship.closeness);
      mean += row[other] * shares[other];
    }
    // Against a shuffled sequence: coiled coils and membrane proteins are alike in composition alone.
    for (double& odds : row) odds *= kinship.odds_of_a_match / mean;
  }
}

double PairModel::forward(double* matches, double* log_scales) const {
  std::vector<double> arriving(columns_ + 1);  // At a match, from the row before.
  std::vector<double> inserted(columns_);
  double total = 0;
  double unit = 1;
  double log_scale = 0;
  for (std::size_t i = 0; i < rows_; ++i) {
    const Transitions& next = transitions_[i];
    double deleted = 0;
    double carried = 0;
    for (std::size_t j = 0; j < columns_; ++j) {
      const double match =
          odds_[chain_.letters[i]][sequence_[j]] * (arriving[j] + unit * end_weight(i == 0 || j == 0));
      if (matches != nullptr) matches[i * columns_ + j] = match;
      total += match * end_weight(i + 1 == rows_ || j + 1 == columns_);
      arriving[j] = carried;
      carried =
          match * next.match() + inserted[j] * (1 - kLongerInsertion) + deleted * (1 - next.longer_deletion);
      inserted[j] = match * next.insertion + inserted[j] * kLongerInsertion;
      deleted = match * next.deletion + deleted * next.longer_deletion;
    }
    if (log_scales != nullptr) log_scales[i] = log_scale;
    if (total < kLargestSum) continue;
    for (std::vector<double>* row : {&arriving, &inserted}) {
      for (double& sum : *row) sum /= kLargestSum;
    }
    total /= kLargestSum;
    unit /= kLargestSum;
    log_scale += std::log(kLargestSum);
  }
  return std::log(total) + log_scale;
}

std::vector<double> PairModel::posteriors() const {
  constexpr double kLargestExponent = 700;
  std::vector<double> cells(rows_ * columns_);
  std::vector<double> log_scales(rows_);
  const double log_total = forward(cells.data(), log_scales.data());
  std::vector<double> onward(columns_ + 1);  // From a match in the row after, with its own odds.
  std::vector<double> inserted(columns_);
  double unit = 1;
  double log_scale = 0;
  for (std::size_t i = rows_; i-- > 0;) {
    const Transitions& next = transitions_[i];
    const double scale = std::exp(std::min(log_scales[i] + log_scale - log_total, kLargestExponent));
    double deleted = 0;
    double diagonal = 0;
    double largest = 0;
    for (std::size_t j = columns_; j-- > 0;) {
      const double after = unit * end_weight(i + 1 == rows_ || j + 1 == columns_) + diagonal * next.match() +
                           inserted[j] * next.insertion + deleted * next.deletion;
      inserted[j] = diagonal * (1 - kLongerInsertion) + inserted[j] * kLongerInsertion;
      deleted = diagonal * (1 - next.longer_deletion) + deleted * next.longer_deletion;
      diagonal = std::exchange(onward[j], after * odds_[chain_.letters[i]][sequence_[j]]);
      cells[i * columns_ + j] = std::min(cells[i * columns_ + j] * after * scale, 1.0);
      largest = std::max(largest, after);
    }
    if (largest < kLargestSum) continue;
    for (std::vector<double>* row : {&onward, &inserted}) {
      for (double& sum : *row) sum /= kLargestSum;
    }
    unit /= kLargestSum;
    log_scale += std::log(kLargestSum);
  }
  return cells;
}

/// The target of each row on the path whose probabilities have the greatest sum.
std::vector<int> likeliest_path(const std::vector<double>& posteriors, std::size_t rows,
                                std::size_t columns) {
  constexpr double kLeastPosterior = 0.02;
  enum Step : std::uint8_t { kMatch, kSkipRow, kSkipColumn };
  std::vector<Step> steps(posteriors.size());
  std::vector<double> best(columns + 1);
  for (std::size_t i = 0; i < rows; ++i) {
    double diagonal = 0;
    for (std::size_t j = 0; j < columns; ++j) {
      const double matched =
          std::exchange(diagonal, best[j + 1]) + posteriors[i * columns + j] - kLeastPosterior;
      const double skipped = std::max(best[j], best[j + 1]);
      steps[i * columns + j] = matched > skipped ? kMatch : best[j + 1] >= best[j] ? kSkipRow : kSkipColumn;
      best[j + 1] = std::max(matched, skipped);
    }
  }
  std::vector<int> targets(rows, -1);
  for (std::size_t i = rows, j = columns; i > 0 && j > 0;) {
    const Step step = steps[(i - 1) * columns + j - 1];
    if (step == kMatch) targets[i - 1] = static_cast<int>(j - 1);
    if (step != kSkipColumn) --i;
    if (step != kSkipRow) --j;
  }
  return targets;
}

Alignment align_at(const ChainProfile& chain, std::span<const Letter> sequence, Kinship kinship) {
  constexpr double kLeastPresence = 0.4;
  const std::vector<double> posteriors = PairModel(chain, sequence, kinship).posteriors();
  const std::vector<int> targets = likeliest_path(posteriors, chain.letters.size(), sequence.size());
  Alignment alignment;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const std::span<const double> row = std::span(posteriors).subspan(i * sequence.size(), sequence.size());
    std::array<double, kUnknownLetter + 1> shares{};
    for (std::size_t j = 0; j < row.size(); ++j) shares[sequence[j]] += row[j];
    AlignedResidue& residue = alignment.residues.emplace_back();
    double presence = 0;
    for (Letter letter = 0; letter <= kUnknownLetter; ++letter) {
      const double score = substitution_score(chain.letters[i], letter, chain.is_nucleic_acid);
      presence += shares[letter];
      residue.similarity += shares[letter] * (letter == chain.letters[i] ? 1 : score / kIdenticalScore);
    }
    if (targets[i] < 0 || presence < kLeastPresence) continue;
    residue.target = targets[i];
    residue.confidence = row[targets[i]];
    ++alignment.aligned;
    alignment.identical += chain.letters[i] == sequence[targets[i]] ? 1 : 0;
  }
  return alignment;
}

/// By the distance between the central atoms two before it and two after.
bool is_in_helix_or_strand(const std::vector<const gemmi::Residue*>& residues, std::size_t i) {
  if (i < 2 || i + 2 >= residues.size()) return false;
  const double span = central_atom(*residues[i - 2]).pos.dist(central_atom(*residues[i + 2]).pos);
  return span < 6.8 || span > 12;
}

}  // namespace

Letter letter_of(const std::string& residue_name) {
  const gemmi::ResidueInfo& info = gemmi::find_tabulated_residue(residue_name);
  if (!info.is_amino_acid() && !info.is_nucleic_acid()) return kUnknownLetter;
  const char code = gemmi::alpha_up(info.one_letter_code);
  const std::size_t place =
      info.is_nucleic_acid() ? kBaseLetters.find(code == 'U' ? 'T' : code) : kAminoAcidLetters.find(code);
  return place == std::string_view::npos ? kUnknownLetter : static_cast<Letter>(place);
}

ChainProfile::ChainProfile(const gemmi::Chain& chain) {
  for_polymer_residues(chain, [&](const gemmi::Residue& residue) { residues.push_back(&residue); });
  is_nucleic_acid =
      2 * std::ranges::count_if(residues, [](const gemmi::Residue* r) { return is_nucleotide(*r); }) >
      std::ssize(residues);
  const gemmi::PolymerType type = is_nucleic_acid ? gemmi::PolymerType::Rna : gemmi::PolymerType::PeptideL;
  for (std::size_t i = 0; i < residues.size(); ++i) {
    letters.push_back(is_nucleotide(*residues[i]) == is_nucleic_acid ? letter_of(residues[i]->name)
                                                                     : kUnknownLetter);
    const bool joined =
        i + 1 == residues.size() || gemmi::are_connected3(*residues[i], *residues[i + 1], type);
    const bool regular = is_in_helix_or_strand(residues, i) && is_in_helix_or_strand(residues, i + 1);
    bonds.push_back(!joined ? Bond::Broken : regular ? Bond::Regular : Bond::Loop);
  }
}

bool ChainProfile::has_own_sequence() const {
  // Models with cut side chains are named as alanine or serine, and keep their glycines.
  const auto is_telling = [&](Letter letter) {
    return letter != kUnknownLetter &&
           (is_nucleic_acid ||
            std::string_view("ASG").find(kAminoAcidLetters[letter]) == std::string_view::npos);
  };
  return 5 * std::ranges::count_if(letters, is_telling) > std::ssize(letters);
}

double log_odds_of_kinship(const ChainProfile& chain, std::span<const Letter> sequence) {
  return PairModel(chain, sequence, {}).log_odds();
}

Alignment align(const ChainProfile& chain, std::span<const Letter> sequence) {
  const Alignment distant = align_at(chain, sequence, kDistantRelatives);
  // Between close relatives, a run of changes is a tag or another loop, and no part of the alignment.
  const double usual = chain.is_nucleic_acid ? 0.75 : 0.4;
  const double closeness = 0.97 * (distant.identity() - usual) / (1 - usual);
  return closeness > 0 ? align_at(chain, sequence, {closeness}) : distant;
}

}  // namespace sixfold
