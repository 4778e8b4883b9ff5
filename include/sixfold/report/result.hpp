// What a job found. Nothing here depends on time, folders or cards.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sixfold/crystal/observations.hpp"
#include "sixfold/maps/finish.hpp"
#include "sixfold/mr/rigid_body/search_step.hpp"
#include "sixfold/mr/verdict/verdict.hpp"

namespace sixfold {

enum class Route { RigidBody, MolecularReplacement };

/// A chain or domain that was refined apart from the rest of its copy.
struct PlacedPart {
  std::string residues;
  gemmi::Transform transform;
  double b_shift = 0;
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
};

/// A file that was read.
struct InputSummary {
  std::string role;  ///< "data", "model", "fixed", "reference", "sequence" or "free flags".
  std::string name;  ///< Base name.
  std::string format;
  std::vector<std::string> notes;
};

struct Result {
  Verdict verdict = Verdict::Error;
  std::string reason;
  std::string next_step;
  std::optional<Route> route;
  std::string route_reason;
  std::string reindex = "h,k,l";
  std::optional<double> llg;
  std::optional<double> tfz;
  std::optional<double> expected_llg;
  std::optional<double> llg_d_min;  ///< The resolution of the last refinement.
  std::optional<double> solvent_share;
  bool time_limit_reached = false;
  std::vector<PlacedCopy> copies;
  std::vector<Alternative> alternatives;  ///< Best first.
  std::vector<SearchStep> steps;
  NullDistribution null_distribution;
  std::vector<InputSummary> inputs;
  std::vector<std::string> warnings;

  /// In the answer's indexing and space group. The group is null if the data could not be read.
  ReflectionData data;
  Observations observations;
  std::shared_ptr<const gemmi::Structure> model;  ///< Null if nothing was placed.
  std::optional<Finish> finish;                   ///< Present with `model`.
};

/// As in PREFIX.json: "solved", "no_solution" and so on.
const char* name_of(Verdict verdict);
const char* name_of(Route route);

}  // namespace sixfold
