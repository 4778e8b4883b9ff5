#include "proof_text.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "sixfold/mr/verdict/thresholds.hpp"

namespace sixfold {
namespace {

const char* decoy_in_words(Decoy::Kind kind) {
  if (kind == Decoy::Kind::OtherPlacement) return "Another placement";
  return kind == Decoy::Kind::OtherPosition ? "Its next position" : "In another space group";
}

std::vector<std::string> unsupported_parts(const SearchFinding& finding) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < finding.beliefs.size(); ++i) {
    const Belief& belief = finding.beliefs[i];
    for (std::size_t copy = 0; belief && copy < belief.parts.size(); ++copy) {
      for (std::size_t part = 0; part < belief.parts[copy].size(); ++part) {
        const std::string& name = finding.evidence.copies[i].parts[copy][part].name;
        if (!belief.parts[copy][part] && std::ranges::count(names, name) == 0) names.push_back(name);
      }
    }
  }
  return names;
}

const char* why_not_enough(const CopyEvidence& copy, const SearchEvidence& evidence) {
  if (copy.believed_as_rigid || is_enough_to_prove(*copy.bent, evidence))
    return "does not stand out from its decoys and fellow copies";
  if (copy.bent->is_motif)
    return "proves nothing for so small a fragment, which can bend onto any helix or strand";
  return "rests on a few atoms, as on a metal site";
}

}  // namespace

const Proof* proof_of(const Result& result) {
  const SearchFinding* search = search_finding_of(result);
  return search != nullptr && search->evidence.proof ? &*search->evidence.proof : nullptr;
}

std::string grounds_in_words(const SearchFinding& finding) {
  const SearchEvidence& e = finding.evidence;
  if (std::ranges::count(finding.beliefs, Grounds::AnomalousPeak, &Belief::grounds) > 0) {
    return fmt::format(
        "Its phases reveal an anomalous peak of {:.1f} rms, which it was not fitted to; "
        "noise reaches about 5.",
        e.anomalous->peak);
  }
  if (!has_a_proved_copy(finding)) return {};
  const Proof& proof = *e.proof;
  const std::string decoy =
      proof.decoys.empty() ? ""
                           : fmt::format(", against {:.0f} for the best decoy", proof.decoys.front().llg);
  return fmt::format(
      "Once let bend, it predicts reflections that it has not seen: "
      "its cross-validated LLG goes from {:.0f} to {:.0f}{}.",
      proof.rigid_llg, proof.llg, decoy);
}

std::string failed_proof_in_words(const SearchEvidence& evidence) {
  if (!evidence.proof) return {};
  const CopyEvidence& least = *std::ranges::min_element(
      evidence.copies, {}, [](const CopyEvidence& copy) { return copy.bent->net_llg; });
  const double needed = least.believed_as_rigid ? llg_to_confirm(least, evidence) : llg_to_prove(evidence);
  if (least.bent->net_llg >= needed) {
    return fmt::format(" Once let bend, {} has a cross-validated net LLG of {:.0f}, but that {}.",
                       evidence.copies.size() == 1 ? "it" : "the weakest", least.bent->net_llg,
                       why_not_enough(least, evidence));
  }
  return fmt::format(" Once let bend, {} has a cross-validated net LLG of {}, where proof needs {:.0f}.",
                     evidence.copies.size() == 1 ? "it" : "the weakest", std::lround(least.bent->net_llg),
                     needed);
}

std::string reason_by_proof(const SearchFinding& finding, const std::string& group) {
  if (finding.rule == SearchRule::PartUnsupported) {
    return fmt::format("The model is placed in {}, but the data do not support its part {}.", group,
                       fmt::join(unsupported_parts(finding), " or "));
  }
  const Proof& proof = *finding.evidence.proof;
  if (finding.rule == SearchRule::HalfRight) {
    return fmt::format(
        "The best placement is only partly right: its cross-validated LLG is {:.0f} in {}, "
        "and as much as {:.0f} at a random position. Its position or the space group is wrong.",
        proof.llg, group, *proof.displaced_llg);
  }
  if (finding.rule == SearchRule::DecoyAsGood) {
    return fmt::format(
        "The best placement has a cross-validated LLG of {:.0f} in {}, but a different one has {:.0f} in {}.",
        proof.llg, group, proof.decoys.front().llg, proof.decoys.front().space_group);
  }
  const SearchEvidence& evidence = finding.evidence;
  const CopyEvidence& copy = *unconfirmed_copy(evidence);
  return fmt::format(
      "A copy passes as a rigid body, with a net LLG of {:.0f}, but predicts too little of what it has not "
      "seen: its cross-validated net LLG is {}, where {:.0f} is needed{}.",
      copy.net_llg, std::lround(copy.bent->net_llg), llg_to_confirm(copy, evidence),
      evidence.modulation > 1 ? " under translational NCS" : "");
}

const char* name_of(Decoy::Kind kind) {
  if (kind == Decoy::Kind::OtherPlacement) return "other_placement";
  return kind == Decoy::Kind::OtherPosition ? "other_position" : "other_space_group";
}

std::string proof_explanation(const Proof& proof) {
  return fmt::format(
      "{} placements were let bend, with reflections to {:.1f} Å at the last. Each was scored only on "
      "reflections that it had not been fitted to. A right one learns to predict them, and a wrong one "
      "does not. The decoys below had the same treatment to the end.",
      proof.placements, proof.d_min);
}

ReportTable proof_table(const Result& result) {
  ReportTable table{"Proof by cross-validation",
                    {"Placement", "Space group", "Copies", "LLG, rigid", "LLG, bent"},
                    "llrrr"};
  const Proof* proof = proof_of(result);
  if (proof == nullptr) return table;
  table.rows.push_back({"This placement", result.dataset.data.space_group->xhm(),
                        std::to_string(copies_placed(evidence_of(*result.finding))),
                        format_number(proof->rigid_llg, 0), format_number(proof->llg, 0)});
  for (const Decoy& decoy : proof->decoys) {
    table.rows.push_back({decoy_in_words(decoy.kind), decoy.space_group, std::to_string(decoy.copies),
                          format_number(decoy.rigid_llg, 0), format_number(decoy.llg, 0)});
  }
  if (proof->displaced_llg)
    table.rows.push_back({"This one, moved at random", "", "", "", format_number(proof->displaced_llg, 0)});
  return table;
}

}  // namespace sixfold
