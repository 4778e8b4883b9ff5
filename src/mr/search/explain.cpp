// A search's verdict in words.
#include <algorithm>

#include <fmt/ranges.h>

#include "candidate.hpp"
#include "sixfold/mr/verdict/gather.hpp"
#include "tree.hpp"

namespace sixfold {
namespace {

std::string counted(std::size_t copies) {
  return fmt::format("{} {}", copies, copies == 1 ? "copy" : "copies");
}

std::string figures(const CopyEvidence& evidence) {
  return fmt::format("{:.0f}{}", evidence.net_llg,
                     evidence.tfz ? fmt::format(" with a TFZ of {:.1f}", *evidence.tfz) : "");
}

std::string missing_copies(const Scorer& scorer, const Judgement& judgement) {
  std::vector<std::string> missing;
  for (const Component& component : judgement.contents->components) {
    const int count = component.copies.value_or(1) - copies_of(judgement.core, component);
    const Body& body = scorer.bodies()[component.body];
    if (count > 0)
      missing.push_back(
          fmt::format("{} of {}{}{}", counted(count), body.model, body.part.empty() ? "" : " ", body.part));
  }
  if (missing.empty()) return counted(judgement.solution.copies.size() - judgement.core.copies.size());
  return fmt::to_string(fmt::join(missing, " and "));
}

std::string reason_for(const Scorer& scorer, const Judgement& judgement) {
  if (judgement.doubt == Doubt::NothingPlaced) return "No placement was found that packs in the cell.";
  const auto group_of = [&](const Solution& solution) {
    return scorer.crystal().groups()[solution.group]->xhm();
  };
  const auto [least, most] = std::ranges::minmax_element(judgement.evidence, {}, &CopyEvidence::net_llg);
  const std::string bar = fmt::format(
      "chance gives about {:.0f}, and a solution needs {:.0f} with a TFZ of {:.1f}", judgement.chance,
      llg_to_believe(judgement.chance), tfz_to_believe(least->net_llg, judgement.chance));
  const std::string placed =
      fmt::format("{} in {}", counted(judgement.core.copies.size()), group_of(judgement.solution));
  const double added = judgement.solution.llg - scorer.llg_of({}, judgement.solution.group);
  switch (judgement.doubt) {
    case Doubt::SymmetryTooHigh:
      return fmt::format(
          "The best placement gains {:.0f}, far less than expected, and the data look twinned though their "
          "point group allows no twin law.",
          added);
    case Doubt::ChainMisplaced:
      return fmt::format("Placed {}, but chain {} fits better apart from the rest of its model.", placed,
                         *judgement.misplaced_chain);
    case Doubt::None:
      return fmt::format("Placed {}. The {} gains {}, and no other placement comes near.", placed,
                         judgement.evidence.size() == 1 ? "model" : "weakest", figures(*least));
    case Doubt::Chance:
      return fmt::format("No placement stands out from chance. The best gains {:.0f} with {}; for each, {}.",
                         added, counted(judgement.solution.copies.size()), bar);
    case Doubt::Weak:
      if (judgement.evidence.size() == 1)
        return fmt::format("The best placement is too weak to believe. It gains {}; {}.", figures(*least),
                           bar);
      return fmt::format(
          "The best placement is too weak to believe. Its {} gain {:.0f} in all, and the weakest adds {}; "
          "for each, {}.",
          counted(judgement.solution.copies.size()), added, figures(*least), bar);
    case Doubt::Clashes:
      return fmt::format("The best placement gains {}, but {:.0f}% of its trace clashes with its neighbours.",
                         figures(*most), 100 * most->clash_share);
    case Doubt::Rival:
      return fmt::format("The best placement gains {:.0f} in {}, but a different one gains {:.0f} in {}.",
                         judgement.solution.llg, group_of(judgement.solution), judgement.rival->llg,
                         group_of(*judgement.rival));
    case Doubt::UntriedGroup:
      return fmt::format("The model fits better in {}, which was not searched, than in {}.",
                         group_of(*judgement.rival), group_of(judgement.solution));
    case Doubt::CopiesDoubtful:
      return fmt::format(
          "Placed {} with confidence, but is unsure of {}: the weakest gains {}, with {:.0f}% clashing; {}.",
          placed, missing_copies(scorer, judgement), figures(*least), 100 * least->clash_share, bar);
    case Doubt::CopiesMissing:
      return fmt::format("Placed {} with confidence, but found no place for {}.", placed,
                         missing_copies(scorer, judgement));
    case Doubt::MayHoldMore:
      return fmt::format("Placed {} with confidence. The cell has room for more, and none was found.",
                         placed);
    default:
      return fmt::format("Placed {}, gaining {}, but that is only a small part of what the cell holds.",
                         placed, figures(*least));
  }
}

std::string next_step_for(const Scorer& scorer, const Judgement& judgement, bool searched_fully) {
  const std::string deeper = searched_fully ? "" : "Run again with --depth full. ";
  switch (judgement.doubt) {
    case Doubt::None:
      return "Look at the maps, and refine the model.";
    case Doubt::SymmetryTooHigh:
      return "Merge the data in a lower point group, as the twinning warning suggests, and search again.";
    case Doubt::ChainMisplaced:
      return "Give each chain as a --model of its own, and run again.";
    case Doubt::Clashes:
      return "Trim the loops and ends that clash, or search with the domains apart, and run again.";
    case Doubt::Rival:
      return "Refine both placements and compare R-free (--space-group with --try-space-groups none picks a "
             "group), and check "
             "the data for twinning or a wrong lattice.";
    case Doubt::UntriedGroup:
      return fmt::format("Run again with --try-space-groups all, or with --space-group \"{}\".",
                         scorer.crystal().groups()[judgement.rival->group]->xhm());
    case Doubt::CopiesDoubtful:
    case Doubt::CopiesMissing:
    case Doubt::MayHoldMore:
    case Doubt::SmallShare:
      return deeper +
             "Look at the maps for the missing part; refine the copies that are sure, and give them as "
             "--fixed with a "
             "model of the rest. If nothing is missing, give copies=.";
    case Doubt::Weak:
      return deeper +
             "See whether refinement lowers R-free. Otherwise try a closer model, a predicted one or an "
             "ensemble.";
    default:
      return deeper +
             "Try a closer model, a predicted one or an ensemble; check the point group; and rule out a "
             "contaminant "
             "with `sixfold screen`.";
  }
}

}  // namespace

void explain(const Scorer& scorer, const Judgement& judgement, bool searched_fully, Answer& answer) {
  answer.verdict = judgement.verdict();
  answer.reason = reason_for(scorer, judgement);
  answer.next_step = next_step_for(scorer, judgement, searched_fully);
}

}  // namespace sixfold
