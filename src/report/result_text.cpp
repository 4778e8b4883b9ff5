// A result's sentences.
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "sixfold/job/result.hpp"
#include "sixfold/report/finding_text.hpp"
#include "sixfold/report/text.hpp"
#include "symmetry_text.hpp"

namespace sixfold {
namespace {

constexpr const char* kSearchForTheRest =
    "To search for the rest, give this model as --fixed to `sixfold mr`.";
constexpr const char* kCellFits = "The model's cell fits the data.";

std::string in_words(const std::string& text) { return text; }

std::string in_words(warnings::SearchCutShort /*warning*/) {
  return "The time limit cut the search short: this is the best so far, and another run may differ.";
}

std::string in_words(const warnings::OffReference& warning) {
  return warning.reference +
         ": the answer lies on this reference under no origin or indexing, and keeps its own frame.";
}

std::string in_words(warnings::SequenceNotCovered warning) {
  return fmt::format("The model is only {:.0f}% of the mass of --sequence. {}", 100 * warning.coverage,
                     kSearchForTheRest);
}

std::string in_words(warnings::MuchSolvent warning) {
  return fmt::format("The model leaves {:.0f}% of the cell empty, so the crystal may hold more. {}",
                     100 * warning.solvent_share, kSearchForTheRest);
}

std::string in_words(const warnings::GroupOfPlacedPart& warning) {
  return fmt::format(
      "The answer is in {}, the group of the part that was already placed, and not in the data's {}.",
      warning.found, warning.given);
}

std::string in_words(warnings::LibraryFilesSkipped warning) {
  return fmt::format("{} of the library's files were skipped; the ranking says why.", warning.count);
}

std::string in_words(warnings::BijvoetPairsSwapped warning) {
  return fmt::format(
      "The anomalous map has a hole of {} rms and no peak as high, so the Bijvoet pairs seem to be swapped, "
      "(+) for (-); check how the data were indexed and converted.",
      std::lround(warning.deepest_hole));
}

std::string in_words(const warnings::CellAssumed& warning) {
  return warning.model + " has no cell, so it is taken to stand in the data's cell and space group.";
}

std::string in_words(const warnings::NotRefined& warning) {
  return "The model is not refined: " + warning.obstacle + ".";
}

std::string in_words(warnings::RefinementCutShort warning) {
  return warning.began
             ? "The time limit cut the refinement short: this is the best so far, and another run may differ."
             : "The model is not refined: the time limit came first.";
}

std::string in_words(const warnings::NoPdbFile& warning) {
  return fmt::format("No {0}.pdb is written, since the PDB format cannot hold {1}; use {0}.cif.",
                     warning.stem, warning.excess);
}

std::string in_words(std::monostate /*none*/) { return {}; }

std::string in_words(why::NotValidated reason) {
  constexpr std::array kReasons{"Molecular replacement was asked for.", "There are several parts to place.",
                                "Several copies were asked for.", "The model has no cell.",
                                "The model's cell or point group is not the data's."};
  return kReasons.at(static_cast<std::size_t>(reason));
}

std::string in_words(why::CellFits /*reason*/) { return kCellFits; }
std::string in_words(const why::SearchImpossible& /*reason*/) { return kCellFits; }

std::string in_words(const why::ValidationFailed& reason) {
  return "Validation failed. " + reason_for(reason.validation, {});
}

std::string in_words(const why::SearchFoundNoBetter& /*reason*/) {
  return std::string(kCellFits) + " Molecular replacement found nothing better.";
}

std::string in_words(const why::RankedInScreen& reason) {
  return fmt::format("{} ranked {} of {} models.", reason.model, reason.rank, reason.models);
}

}  // namespace

const char* name_of(Verdict verdict) {
  constexpr std::array kNames{"solved", "partial", "uncertain", "no_solution", "error"};
  return kNames.at(static_cast<std::size_t>(verdict));
}

const char* name_of(Route route) { return route == Route::RigidBody ? "rigid_body" : "mr"; }

std::string reason_of(const Result& result) {
  if (result.verdict == Verdict::Error) return result.error_reason;
  if (result.finding)
    return with_symmetry_reason(reason_for(*result.finding, result.dataset.data.space_group->xhm()), result);
  return in_words(why::NotValidated::OtherCell) + " They are not of one crystal form, in any indexing.";
}

std::string next_step_of(const Result& result, const std::string& prefix) {
  if (result.verdict == Verdict::Error) return {};
  if (!result.finding) return kPlaceByMolecularReplacement;
  if (const auto* impossible = std::get_if<why::SearchImpossible>(&result.route_reason))
    return "Molecular replacement cannot be tried: " + impossible->obstacle + ".";
  const auto is_of_refinement = [](const Warning& warning) {
    return std::holds_alternative<warnings::RefinementCutShort>(warning);
  };
  if (result.time_limit_reached && result.verdict != Verdict::Solved &&
      std::ranges::none_of(result.remarks.warnings, is_of_refinement))
    return "Run again with a longer --time-limit, or on more cores or a GPU.";
  // Validation's own advice would be to search, which has been done.
  const auto* searched = std::get_if<why::SearchFoundNoBetter>(&result.route_reason);
  const std::string step = next_step_for(
      searched != nullptr && result.verdict == Verdict::Uncertain ? searched->search : *result.finding,
      result.refined != nullptr);
  return with_symmetry_step(step, result, prefix);
}

std::string route_reason_of(const Result& result) {
  return std::visit([](const auto& reason) { return in_words(reason); }, result.route_reason);
}

std::vector<std::string> warnings_of(const Result& result) {
  std::vector<std::string> lines;
  lines.reserve(result.remarks.warnings.size());
  for (const Warning& warning : result.remarks.warnings)
    lines.push_back(std::visit([](const auto& one) { return in_words(one); }, warning));
  for (std::string& line : symmetry_warnings_of(result)) lines.push_back(std::move(line));
  return lines;
}

}  // namespace sixfold
