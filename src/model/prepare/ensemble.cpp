// Several MODELs of one molecule: NMR conformers, predictions, or superposed homologues.
#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include <gemmi/modify.hpp>
#include <gemmi/qcp.hpp>

#include "../preparation.hpp"
#include "alignment.hpp"
#include "sixfold/model/point_grid.hpp"

namespace sixfold {
namespace {

/// Residues further apart than this, in Å, do not overlay.
constexpr double kOverlay = 2.5;
constexpr double kLeastSharedResidues = 0.5;
/// Conformers of one sequence need only share a core, which may be one domain of several.
constexpr double kLeastCore = 0.2;
constexpr double kLeastOverlayOfHomologues = 0.6;
constexpr double kVarianceResolution = 4;

/// The central atoms of a member's residues, and of the same residues of the first MODEL.
struct Pairs {
  std::vector<gemmi::Position> first;
  std::vector<gemmi::Position> member;
};

class FirstMember {
 public:
  explicit FirstMember(const gemmi::Model& model) : grid_(index(model), kOverlay) {}

  double share(std::size_t residues) const {
    return static_cast<double>(residues) / static_cast<double>(positions_.size());
  }

  Pairs pair_by_name(const gemmi::Model& member) const {
    return pair(member, [&](const gemmi::Chain& chain, const gemmi::Residue& residue) {
      const auto found = by_name_.find(residue_key(chain, residue));
      return found == by_name_.end() ? std::nullopt : std::optional(found->second);
    });
  }
  Pairs pair_by_nearness(const gemmi::Model& member) const {
    return pair(member, [&](const gemmi::Chain&, const gemmi::Residue& residue) {
      return grid_.nearest(central_atom(residue).pos);
    });
  }

 private:
  const std::vector<gemmi::Vec3>& index(const gemmi::Model& model) {
    for (const gemmi::Chain& chain : model.chains) {
      for (const gemmi::Residue& residue : chain.residues) {
        by_name_.emplace(residue_key(chain, residue), positions_.size());
        positions_.push_back(central_atom(residue).pos);
      }
    }
    return positions_;
  }
  template <typename Find>
  Pairs pair(const gemmi::Model& member, const Find& find) const {
    Pairs pairs;
    for (const gemmi::Chain& chain : member.chains) {
      for (const gemmi::Residue& residue : chain.residues) {
        const std::optional<std::size_t> partner = find(chain, residue);
        if (!partner) continue;
        pairs.first.emplace_back(positions_[*partner]);
        pairs.member.push_back(central_atom(residue).pos);
      }
    }
    return pairs;
  }

  std::map<ResidueKey, std::size_t> by_name_;
  std::vector<gemmi::Vec3> positions_;
  PointGrid grid_;
};

/// Least squares, reweighted so that the common core decides and loose ends do not.
gemmi::Transform superpose_core(const Pairs& pairs) {
  constexpr int kRounds = 12;
  std::vector<double> weights(pairs.first.size(), 1);
  gemmi::Transform move;
  for (int round = 0; round < kRounds && weights.size() >= 3; ++round) {
    const gemmi::SupResult fit =
        gemmi::superpose_positions(pairs.first.data(), pairs.member.data(), weights.size(), weights.data());
    if (fit.transform.has_nan()) break;
    move = fit.transform;
    for (std::size_t n = 0; n < weights.size(); ++n) {
      weights[n] =
          1 / gemmi::sq(1 + move.apply(pairs.member[n]).dist_sq(pairs.first[n]) / gemmi::sq(kOverlay));
    }
  }
  return move;
}

/// Moves `member` onto the first. Returns the paired residues, or nothing if it is another molecule.
std::optional<Pairs> superpose_member(const FirstMember& first, gemmi::Model& member) {
  Pairs pairs = first.pair_by_name(member);
  if (first.share(pairs.first.size()) < kLeastSharedResidues) {
    // Homologues have their own numbering, and count if the file has them superposed already.
    pairs = first.pair_by_nearness(member);
    return first.share(pairs.first.size()) >= kLeastOverlayOfHomologues ? std::optional(pairs) : std::nullopt;
  }
  const gemmi::Transform move = superpose_core(pairs);
  for (const gemmi::CRA site : member.all()) site.atom->pos = gemmi::Position(move.apply(site.atom->pos));
  std::size_t core = 0;
  for (std::size_t n = 0; n < pairs.member.size(); ++n) {
    pairs.member[n] = gemmi::Position(move.apply(pairs.member[n]));
    core += pairs.member[n].dist(pairs.first[n]) < kOverlay ? 1 : 0;
  }
  return first.share(core) >= kLeastCore ? std::optional(pairs) : std::nullopt;
}

/// By the alignment of the two chains that are most alike. None if either has no sequence of its own.
Pairs pair_by_sequence(const gemmi::Model& first, const gemmi::Model& member) {
  const auto longest =
      std::ranges::max_element(first.chains, {}, [](const auto& c) { return c.residues.size(); });
  const ChainProfile target(*longest);
  std::optional<ChainProfile> closest;
  double highest = -HUGE_VAL;
  for (const gemmi::Chain& chain : member.chains) {
    ChainProfile profile(chain);
    if (!profile.has_own_sequence() || !target.has_own_sequence() ||
        profile.is_nucleic_acid != target.is_nucleic_acid)
      continue;
    if (const double evidence = log_odds_of_kinship(profile, target.letters); evidence > highest) {
      highest = evidence;
      closest = std::move(profile);
    }
  }
  Pairs pairs;
  if (!closest) return pairs;
  const Alignment alignment = align(*closest, target.letters);
  for (std::size_t n = 0; n < alignment.residues.size(); ++n) {
    if (alignment.residues[n].target < 0) continue;
    pairs.first.push_back(central_atom(*target.residues[alignment.residues[n].target]).pos);
    pairs.member.push_back(central_atom(*closest->residues[n]).pos);
  }
  return pairs;
}

}  // namespace

bool superpose_homologue(const gemmi::Model& first, gemmi::Model& member) {
  constexpr int kRoundsByNearness = 3;
  // Compact chains of any fold overlay by a third.
  constexpr double kLeastOverlay = 0.5;
  const FirstMember fixed(first);
  Pairs pairs = pair_by_sequence(first, member);
  if (pairs.first.empty()) pairs = fixed.pair_by_name(member);
  for (int round = 0; round <= kRoundsByNearness; ++round) {
    gemmi::transform_pos_and_adp(member, superpose_core(pairs));
    pairs = fixed.pair_by_nearness(member);
  }
  std::size_t residues = 0;
  for (const gemmi::Chain& chain : member.chains) residues += chain.residues.size();
  return fixed.share(pairs.first.size()) >= kLeastOverlay * std::min(fixed.share(residues), 1.0);
}

double superpose_members(std::vector<gemmi::Model>& models) {
  if (models.size() < 2) return 0;
  const FirstMember first(models[0]);
  // Two members' transforms correlate as exp(−decay·⟨d²⟩/2), for atoms d apart.
  const double decay = 4 * gemmi::sq(std::numbers::pi / kVarianceResolution) / 3;
  std::vector<gemmi::Model> members;
  members.push_back(std::move(models[0]));
  double correlation_sum = 0;
  for (std::size_t n = 1; n < models.size(); ++n) {
    const std::optional<Pairs> pairs = superpose_member(first, models[n]);
    if (!pairs) continue;
    members.push_back(std::move(models[n]));
    double overlap = 0;
    for (std::size_t m = 0; m < pairs->first.size(); ++m) {
      overlap += std::exp(-decay * pairs->first[m].dist_sq(pairs->member[m]) / 2);
    }
    correlation_sum += overlap / static_cast<double>(pairs->first.size());
  }
  models = std::move(members);
  // The mean of n unit transforms that correlate by c has a mean square of (1 + (n − 1)c)/n.
  const double mean_square = (1 + correlation_sum) / static_cast<double>(models.size());
  return std::max(0.0, -std::log(mean_square) / decay);
}

}  // namespace sixfold
