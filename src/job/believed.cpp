#include "believed.hpp"

#include <algorithm>

#include "sixfold/mr/rigid_body/poses.hpp"
#include "sixfold/mr/verdict/thresholds.hpp"

namespace sixfold {
namespace {

void set_believed(PlacedCopy& copy, bool believed) {
  copy.believed = believed;
  for (PlacedPart& part : copy.parts) part.believed = believed;
}

void add_beliefs(const SearchFinding& finding, std::span<PlacedCopy> fixed, std::span<PlacedCopy> placed) {
  for (PlacedCopy& copy : fixed) set_believed(copy, finding.fixed_part_rule == FixedPartRule::NoDoubt);
  for (std::size_t i = 0; i < finding.beliefs.size(); ++i) {
    const CopyEvidence& evidence = finding.evidence.copies[i];
    const Belief& belief = finding.beliefs[i];
    for (std::size_t n = 0; n < evidence.count; ++n) {
      PlacedCopy& copy = placed[evidence.first + n];
      const bool may_hide_a_wrong_chain = finding.misplaced_chain && evidence.parts.empty();
      set_believed(copy, belief && finding.verdict <= Verdict::Partial && !may_hide_a_wrong_chain);
      if (evidence.bent) copy.cross_validated_llg = evidence.bent->net_llg;
      const bool has_parts = n < evidence.parts.size() && evidence.parts[n].size() == copy.parts.size();
      for (std::size_t p = 0; has_parts && p < copy.parts.size(); ++p) {
        copy.parts[p].llg = evidence.parts[n][p].llg;
        copy.parts[p].cross_validated_llg = evidence.parts[n][p].cross_validated_llg;
        copy.parts[p].believed = copy.believed && belief.parts[n][p];
      }
      // A chain or domain that was searched for by itself is its own only part.
      if (copy.parts.size() != 1) continue;
      copy.parts.front().llg = copy.llg;
      copy.parts.front().cross_validated_llg = copy.cross_validated_llg;
    }
  }
}

/// Where one chain is wrong others may be, so each must have been weighed, and have done well.
bool is_sure_of(const PlacedPart& part, const ValidationFinding& finding) {
  const ValidationEvidence& evidence = finding.evidence;
  if (!part.llg || is_misplaced(part.residues, evidence)) return false;
  const double best = std::ranges::max(evidence.chains, {}, &ChainSupport::llg).llg;
  return is_strong(*part.llg, evidence.chance_llg) ||
         *part.llg >= std::max(threshold::kLeastLlgOfAPart, threshold::kShareOfTheBestPart * best);
}

void add_beliefs(const ValidationFinding& finding, std::span<PlacedCopy> /*fixed*/,
                 std::span<PlacedCopy> placed) {
  PlacedCopy& model = placed.front();
  set_believed(model, finding.verdict <= Verdict::Partial);
  for (PlacedPart& part : model.parts) {
    const auto chain = std::ranges::find(finding.evidence.chains, part.residues, &ChainSupport::name);
    if (chain != finding.evidence.chains.end()) part.llg = chain->llg;
    if (finding.verdict == Verdict::Partial) part.believed = is_sure_of(part, finding);
  }
}

bool doubts_a_part(const Finding& finding, std::size_t copy) {
  const auto* search = std::get_if<SearchFinding>(&finding);
  if (search == nullptr) return true;
  for (std::size_t i = 0; i < search->beliefs.size(); ++i) {
    const Belief& belief = search->beliefs[i];
    const std::size_t place = copy - search->evidence.copies[i].first;
    if (belief && place < belief.parts.size() && std::ranges::count(belief.parts[place], false) > 0)
      return true;
  }
  return false;
}

}  // namespace

std::vector<ModelCopy> copies_to_write(const JudgedSolution& judged, const Bodies& bodies,
                                       const gemmi::UnitCell& cell) {
  std::vector<ModelCopy> copies;
  copies.reserve(judged.fixed.size() + judged.solution.copies.size());
  for (const Pose& pose : judged.fixed) copies.push_back({pose, {}});
  for (std::size_t i = 0; i < judged.solution.copies.size(); ++i) {
    ModelCopy& copy = copies.emplace_back(judged.solution.copies[i]);
    if (copy.parts.empty() && verdict_of(judged.finding) == Verdict::Partial &&
        doubts_a_part(judged.finding, i))
      copy.parts = parts_of(copy.pose, bodies, cell);
  }
  return copies;
}

std::vector<PlacedCopy> with_evidence(std::vector<PlacedCopy> copies, const JudgedSolution& judged) {
  const std::span<PlacedCopy> fixed = std::span(copies).first(judged.fixed.size());
  const std::span<PlacedCopy> placed = std::span(copies).subspan(judged.fixed.size());
  for (PlacedCopy& copy : fixed) copy.fixed = true;
  for (const CopyEvidence& evidence : evidence_of(judged.finding).copies) {
    for (PlacedCopy& copy : placed.subspan(evidence.first, evidence.count)) {
      copy.llg = evidence.llg;
      copy.tfz = evidence.tfz;
      copy.clash_share = evidence.clash_share;
    }
  }
  std::visit([&](const auto& finding) { add_beliefs(finding, fixed, placed); }, judged.finding);
  return copies;
}

std::vector<PlacedBody> believed_bodies(std::span<const PlacedCopy> copies,
                                        std::span<const PlacedBody> bodies) {
  std::vector<PlacedBody> believed;
  auto next = bodies.begin();
  for (const PlacedCopy& copy : copies) {
    for (std::size_t part = 0; part < std::max<std::size_t>(copy.parts.size(), 1); ++part, ++next) {
      if (copy.parts.empty() ? copy.believed : copy.parts[part].believed) believed.push_back(*next);
    }
  }
  return believed;
}

}  // namespace sixfold
