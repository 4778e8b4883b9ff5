// What to do with a job's data and models, wherever those come from.
#pragma once

#include <optional>

#include "sixfold/crystal/symmetry.hpp"
#include "sixfold/model/body.hpp"
#include "sixfold/mr/search/depth.hpp"
#include "sixfold/mr/transform/transform.hpp"

namespace sixfold {

enum class Task { Run, MolecularReplacement, Validate, Refine };
enum class RefineChoice { Auto, None, Standard, Thorough };

struct ModelSettings {
  std::optional<int> copies;        ///< Empty for `auto`.
  std::optional<double> identity;   ///< Empty to take it from the sequence, or else as 1.
  std::optional<double> rms;        ///< In Å; overrides the estimate from identity.
  std::optional<BColumn> b_column;  ///< Empty to judge by its values.
};

struct JobSettings {
  Task task = Task::Run;
  SpaceGroupChoice try_space_groups = SpaceGroupChoice::All;
  Depth depth = Depth::Auto;
  std::optional<double> resolution;  ///< Of the search, in Å.
  std::optional<double> time_limit;  ///< In seconds.
  TransformMethod transform;
  RefineChoice refine = RefineChoice::Auto;
  /// The most cycles of each kind. By default the model and the data decide.
  std::optional<int> jelly_cycles;
  std::optional<int> restrained_cycles;
};

inline bool wants_refinement(const JobSettings& settings) {
  if (settings.refine != RefineChoice::Auto) return settings.refine != RefineChoice::None;
  return settings.task == Task::Run || settings.task == Task::Refine;
}

}  // namespace sixfold
