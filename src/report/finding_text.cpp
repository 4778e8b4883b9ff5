#include "sixfold/report/finding_text.hpp"

#include <vector>

#include <fmt/ranges.h>

#include "proof_text.hpp"
#include "sixfold/mr/verdict/thresholds.hpp"

namespace sixfold {
namespace {

std::string llg_and_tfz(double llg, std::optional<double> tfz) {
  return fmt::format("{:.0f}{}", llg, tfz ? fmt::format(" with a TFZ of {:.1f}", *tfz) : "");
}

std::string net_figures(const CopyEvidence& copy) {
  return "a net LLG of " + llg_and_tfz(copy.net_llg, copy.tfz);
}

std::string missing_copies(const SearchEvidence& e) {
  std::vector<std::string> missing;
  for (const ComponentCount& component : e.components) {
    if (component.wanted > component.believed)
      missing.push_back(counted_copies(component.wanted - component.believed) + " of " + component.name);
  }
  if (missing.empty()) return counted_copies(copies_placed(e) - e.believed.count);
  return fmt::to_string(fmt::join(missing, " and "));
}

std::string what_is_needed(const SearchEvidence& e) {
  return fmt::format("chance gives about {:.0f}, and a solution needs {:.0f} with a TFZ of {:.1f}",
                     e.chance_llg, llg_to_believe(e.chance_llg) + (e.proof ? 0 : llg_from_modulation(e)),
                     tfz_to_believe(weakest(e.copies).net_llg, e.chance_llg));
}

std::string reason_by_rigid_figures(const SearchFinding& finding, const std::string& group) {
  const SearchEvidence& e = finding.evidence;
  const std::string placed = fmt::format("Placed {} in {}", counted_copies(e.believed.count), group);
  const std::string all_copies = counted_copies(copies_placed(e));
  const std::string least = e.copies.empty() ? "" : net_figures(weakest(e.copies));
  const double added = e.llg - e.fixed_llg;
  switch (finding.rule) {
    case SearchRule::NotWeighed:
      return "The time limit came before the best placement so far could be weighed.";
    case SearchRule::NothingPlaced:
      return e.out_of_time ? "The time limit came before any placement was found."
                           : "No placement was found that packs in the cell.";
    case SearchRule::Clashes:
      return fmt::format("The best placement has {}, but {:.0f}% of its trace clashes with its neighbours.",
                         least, 100 * e.copies.front().clash_share);
    case SearchRule::Chance:
      return fmt::format(
          "No placement stands out from chance. The best adds {:.0f} to the LLG with {}; for each, {}.",
          added, all_copies, what_is_needed(e));
    case SearchRule::Weak:
      if (e.copies.size() == 1)
        return fmt::format("The best placement is too weak to believe. It has {}; {}.", least,
                           what_is_needed(e));
      return fmt::format(
          "The best placement is too weak to believe. Its {} add {:.0f} to the LLG, and the weakest has {}; "
          "for each, {}.",
          all_copies, added, least, what_is_needed(e));
    case SearchRule::Unconfirmed:
    case SearchRule::HalfRight:
    case SearchRule::DecoyAsGood:
    case SearchRule::PartUnsupported:
      return reason_by_proof(finding, group);
    case SearchRule::UntriedGroup:
      return fmt::format("The model fits better in {}, which was not searched, than in {}.",
                         e.untried_group->name, group);
    case SearchRule::Rival:
      return fmt::format(
          "The best placement has an LLG of {:.0f} in {}, but a different one has {:.0f} in {}.", e.llg,
          group, e.rival->llg, e.rival->other_group.value_or(group));
    case SearchRule::ChainMisplaced:
      return fmt::format("{}, but chain {} fits better apart from the rest of its model.", placed,
                         *finding.misplaced_chain);
    case SearchRule::SymmetryTooHigh:
      return fmt::format(
          "The best placement adds {:.0f} to the LLG, far less than expected, and the data look twinned "
          "though their point group allows no twin law.",
          added);
    case SearchRule::CopiesDoubtful:
      return fmt::format(
          "{} with confidence, but is unsure of {}: the weakest has {}, and {:.0f}% clashing; {}.", placed,
          missing_copies(e), least, 100 * weakest(e.copies).clash_share, what_is_needed(e));
    case SearchRule::CopiesMissing:
      return fmt::format("{} with confidence, but found no place for {}.", placed, missing_copies(e));
    case SearchRule::MayHoldMore:
      return placed + " with confidence. The cell has room for more, and none was found.";
    case SearchRule::SmallFragment:
      return fmt::format("{}, for {}, but that is only a small part of what the cell holds.", placed, least);
    case SearchRule::Solved:
      if (const std::string grounds = grounds_in_words(finding); !grounds.empty())
        return placed + ". " + grounds;
      return fmt::format("{}. The {} has {}, and no other placement comes near.", placed,
                         e.copies.size() == 1 ? "model" : "weakest", least);
  }
  return {};
}

std::string reason_by_search_rule(const SearchFinding& finding, const std::string& group) {
  using enum SearchRule;
  const bool is_unproved = finding.rule == Chance || finding.rule == Weak || finding.rule == CopiesDoubtful;
  return reason_by_rigid_figures(finding, group) +
         (is_unproved ? failed_proof_in_words(finding.evidence) : "");
}

std::string reason_by_rule(const SearchFinding& finding, const std::string& group) {
  if (finding.fixed_part_rule == FixedPartRule::NoDoubt) return reason_by_search_rule(finding, group);
  const FixedPartEvidence& fixed = *finding.evidence.fixed_part;
  if (finding.fixed_part_rule == FixedPartRule::Unsupported) {
    return fmt::format("{} The data do not support the --fixed part, {}: it adds {:.0f} to the LLG.",
                       reason_by_search_rule(finding, group), fixed.name, fixed.as_copy.net_llg);
  }
  const std::optional<std::string>& other = fixed.top_peak->other_group;
  return fmt::format("The --fixed part, {}, fits better {} {} than where it was given.", fixed.name,
                     other ? "in" : "elsewhere in", other.value_or(group));
}

std::string next_step_by_rule(const SearchFinding& finding, bool refined) {
  if (finding.fixed_part_rule == FixedPartRule::BetterElsewhere)
    return "Give the fixed part as a --model instead.";
  if (finding.fixed_part_rule == FixedPartRule::Unsupported)
    return "Give the fixed part as a --model instead, or leave it out.";
  const std::string deeper = finding.evidence.searched_fully ? "" : "Run again with --depth full. ";
  switch (finding.rule) {
    case SearchRule::NotWeighed:
    case SearchRule::NothingPlaced:
    case SearchRule::Chance:
      return deeper +
             "Try a closer model, a predicted one or an ensemble; check the point group; and rule out a "
             "contaminant with `sixfold screen`.";
    case SearchRule::Clashes:
      return "Trim the loops and ends that clash, or search with the domains apart, and run again.";
    case SearchRule::HalfRight:
      return "Run again with --try-space-groups subgroups, and check the data for a wrong lattice.";
    case SearchRule::Weak:
    case SearchRule::Unconfirmed:
      if (finding.evidence.proof)
        return deeper + "Try a closer or larger model, a predicted one or an ensemble.";
      return deeper +
             (refined ? "A clear fall of R-free in refinement speaks for the placement."
                      : "See whether refinement lowers R-free.") +
             " Otherwise try a closer model, a predicted one or an ensemble.";
    case SearchRule::UntriedGroup:
      return fmt::format("Run again with --try-space-groups all, or with --space-group \"{}\".",
                         finding.evidence.untried_group->name);
    case SearchRule::Rival:
    case SearchRule::DecoyAsGood:
      return std::string(refined ? "Refine the other placement too" : "Refine both placements") +
             " and compare R-free (--space-group with --try-space-groups none picks a group), and check the "
             "data for twinning or a wrong lattice.";
    case SearchRule::ChainMisplaced:
      return "Give each chain as a --model of its own, and run again.";
    case SearchRule::SymmetryTooHigh:
      return "Merge the data in a lower point group, as the twinning warning suggests, and search again.";
    case SearchRule::PartUnsupported:
      return "Look at the maps where that part lies. To search for it, give the _sure model as --fixed, and "
             "the part as a --model with residues=.";
    case SearchRule::CopiesDoubtful:
    case SearchRule::CopiesMissing:
    case SearchRule::MayHoldMore:
    case SearchRule::SmallFragment:
      return deeper +
             "Look at the maps for the missing part, and give the _sure model as --fixed with a model of the "
             "rest. If nothing is missing, give copies=.";
    case SearchRule::Solved:
      return refined ? "Look at the refined model in its maps, and rebuild what does not fit."
                     : "Look at the maps, and refine the model.";
  }
  return {};
}

std::string reason_by_rule(const ValidationFinding& finding, const std::string& /*group*/) {
  const ValidationEvidence& e = finding.evidence;
  const std::string figures = llg_and_tfz(e.llg, e.copies.front().tfz);
  const Rival rival = e.rival.value_or(Rival{});
  const std::string where = rival.other_group ? "in " + *rival.other_group : "at another position";
  switch (finding.rule) {
    case ValidationRule::BetterElsewhere:
      return fmt::format("The model has an LLG of {:.0f} where it stands, but {:.0f} {}.", e.rigid_llg,
                         rival.llg, where);
    case ValidationRule::DoesNotFit:
      return fmt::format(
          "The model does not fit these data: its LLG is {:.0f} where it stands, and up to {:.0f} in "
          "wrong positions.",
          e.rigid_llg, e.best_null_llg);
    case ValidationRule::Rival:
      return fmt::format("The model has an LLG of {:.0f} where it stands, and about as much, {:.0f}, {}.",
                         e.rigid_llg, rival.llg, where);
    case ValidationRule::Clashes:
      return fmt::format("The model has an LLG of {}, but {:.0f}% of its trace clashes with its neighbours.",
                         figures, 100 * e.copies.front().clash_share);
    case ValidationRule::Weak:
      return fmt::format("The model's LLG of {} is too weak to believe; wrong positions reach {:.0f}.",
                         figures, e.best_null_llg);
    case ValidationRule::ChainUnsupported:
      return fmt::format("The model has an LLG of {}, but the data do not support chain {}.", figures,
                         fmt::join(finding.chains, ", "));
    case ValidationRule::ChainMisplaced:
      return fmt::format("The model has an LLG of {}, but chain {} fits better apart from the rest.", figures,
                         finding.chains.front());
    case ValidationRule::Solved:
      return fmt::format(
          "The model fits: its LLG is {}, against at most {:.0f} in any other position or space group.",
          figures, std::max(e.best_null_llg, rival.llg));
  }
  return {};
}

std::string next_step_by_rule(const ValidationFinding& finding, bool refined) {
  if (finding.rule == ValidationRule::Solved) {
    return refined ? "Look at the refined model in its difference map, and build what is missing."
                   : "Look at the difference map, and refine the model.";
  }
  if (finding.rule == ValidationRule::ChainUnsupported)
    return "Give the other chains as --fixed to `sixfold mr`, and search for that one.";
  return kPlaceByMolecularReplacement;
}

}  // namespace

std::string counted_copies(std::size_t copies) {
  return fmt::format("{} {}", copies, copies == 1 ? "copy" : "copies");
}

std::string reason_for(const Finding& finding, const std::string& space_group) {
  return std::visit([&](const auto& one) { return reason_by_rule(one, space_group); }, finding);
}

std::string next_step_for(const Finding& finding, bool refined) {
  return std::visit([&](const auto& one) { return next_step_by_rule(one, refined); }, finding);
}

std::string description_of(const Alternative& alternative) {
  switch (alternative.kind) {
    case Alternative::Kind::BestPlacement:
      return "best placement";
    case Alternative::Kind::RunnerUp:
      return "runner-up";
    case Alternative::Kind::AsGiven:
      return "the model as it stands";
    case Alternative::Kind::NextPosition:
      return "next position";
    case Alternative::Kind::OtherIndexing:
      return "other indexing";
    case Alternative::Kind::BestInSpaceGroup:
      break;
  }
  std::string text = "best in this space group";
  if (alternative.given_up_after > 0)
    text += fmt::format(", given up after copy {}", alternative.given_up_after);
  if (alternative.lost_by_clashes) text += ", but with more clashes";
  return text;
}

}  // namespace sixfold
