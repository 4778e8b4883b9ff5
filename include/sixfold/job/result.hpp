// What a job found, as values; report/ puts them into words. Nothing here depends on time or cards.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sixfold/core/exit_code.hpp"
#include "sixfold/crystal/dataset.hpp"
#include "sixfold/job/remarks.hpp"
#include "sixfold/maps/model_fit.hpp"
#include "sixfold/mr/rigid_body/search_step.hpp"
#include "sixfold/mr/verdict/finding.hpp"

namespace sixfold {

enum class Route { RigidBody, MolecularReplacement };

/// Why a job took its route.
namespace why {

enum class NotValidated { SearchAskedFor, SeveralParts, SeveralCopies, NoCell, OtherCell };
struct CellFits {};
struct ValidationFailed {
  Finding validation;
};
struct SearchFoundNoBetter {
  Finding search;
};
struct SearchImpossible {
  std::string obstacle;  ///< The error that stopped it.
};
struct RankedInScreen {
  std::string model;
  std::size_t rank = 1;
  std::size_t models = 1;
};

}  // namespace why

using RouteReason = std::variant<std::monostate, why::NotValidated, why::CellFits, why::ValidationFailed,
                                 why::SearchFoundNoBetter, why::SearchImpossible, why::RankedInScreen>;

/// A chain or domain that was refined apart from the rest of its copy.
struct PlacedPart {
  std::string residues;
  gemmi::Transform transform;
  double b_shift = 0;
  std::optional<double> llg;  ///< What it adds to the LLG of all else.
  std::optional<double> cross_validated_llg;
  bool believed = false;
};

struct PlacedCopy {
  std::string model;
  gemmi::Transform transform;  ///< x_placed = transform(x_input). With parts, that of the copy as one body.
  std::optional<double> llg;   ///< What it adds to the LLG of the others.
  std::optional<double> tfz;
  double rms = 0;
  double b_shift = 0;  ///< Added to its atoms' B. With parts, the mean over its atoms.
  double clash_share = 0;
  bool fixed = false;  ///< Given by --fixed.
  std::vector<std::string> chains;
  std::vector<PlacedPart> parts;
  std::optional<double> cross_validated_llg;  ///< Net, once it has bent.
  bool believed = false;                      ///< Some of its parts may not be.
};

/// One row of a ranking: a screen's, or that of the models for one component.
struct RankedModel {
  std::string name;
  std::optional<double> llg;  ///< Less the penalty for clashes. None if it was skipped, or had no rival.
  std::optional<double> tfz;
  std::string space_group;
  int residues = 0;
  std::string obstacle;            ///< The error for which it was skipped.
  std::optional<double> identity;  ///< With the sequence.
};

/// A way to model one component.
struct SearchedModel : RankedModel {
  int component = 0;                 ///< Which --model, from 0.
  std::vector<std::string> members;  ///< The other files of an ensemble.
  std::vector<std::string> chains;
  double rms = 0;                  ///< Expected.
  std::optional<Verdict> verdict;  ///< Of the whole search with it, if there was one.
  bool chosen = false;
};

struct SymmetryFinding;

/// What one search or validation gives: the user's models, placed as rigid bodies, and judged.
struct RigidResult {
  Verdict verdict = Verdict::Error;
  std::optional<Finding> finding;  ///< None after an error, or if the model is of another crystal form.
  std::optional<Route> route;
  RouteReason route_reason;
  std::optional<double> llg;
  std::optional<double> tfz;
  std::optional<double> expected_llg;
  std::optional<double> llg_d_min;  ///< The resolution of the last fit.
  std::optional<double> solvent_share;
  bool time_limit_reached = false;
  std::vector<PlacedCopy> copies;
  std::vector<Alternative> alternatives;  ///< Best first.
  std::vector<SearchStep> steps;
  NullDistribution null_distribution;
  Remarks remarks;
  std::shared_ptr<const SymmetryFinding> symmetry;  ///< Null unless another point group came into question.

  Dataset dataset;  ///< In the answer's indexing and space group. The group is null after an error.
  std::shared_ptr<const gemmi::Structure> model;  ///< Null if nothing was placed.
  /// With the verdict `partial`: the copies and parts that are believed. Else null.
  std::shared_ptr<const gemmi::Structure> sure_model;
  /// The same placement of the atoms that were searched with, if they differ. Refinement starts from it.
  std::shared_ptr<const gemmi::Structure> searched_model;
  std::vector<SearchedModel> search_models;  ///< By component, and then best first.
};

/// Null unless it comes from a search.
inline const SearchFinding* search_finding_of(const RigidResult& result) {
  return result.finding ? std::get_if<SearchFinding>(&*result.finding) : nullptr;
}

struct RefinedModel;

struct Result : RigidResult {
  std::optional<ModelFit> fit;                  ///< Of the rigid model, and present with it.
  std::shared_ptr<const RefinedModel> refined;  ///< Null if it was not refined.
  std::vector<RankedModel> ranking;             ///< Of a screen, best first.

  JobExit error;             ///< With the verdict `error`: as it was thrown, with whole paths.
  std::string error_reason;  ///< The same with base names, as result files have them.
};

/// Of a job that did not fail.
inline ExitCode exit_code_of(Verdict verdict, bool time_limit_reached) {
  if (time_limit_reached) return ExitCode::OutOfResources;
  if (verdict == Verdict::Solved) return ExitCode::Solved;
  return verdict == Verdict::NoSolution ? ExitCode::NoSolution : ExitCode::Open;
}

inline ExitCode exit_code_of(const Result& result) {
  return result.verdict == Verdict::Error ? result.error.code
                                          : exit_code_of(result.verdict, result.time_limit_reached);
}

}  // namespace sixfold
