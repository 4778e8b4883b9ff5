// The two ways to a placement. Each prepares its own models and data on the host first, so that it can be
// planned before anything is uploaded.
#pragma once

#include <deque>

#include "model_choices.hpp"
#include "prepare.hpp"
#include "sixfold/job/job.hpp"
#include "sixfold/mr/rigid_body/contents.hpp"
#include "sixfold/mr/rigid_body/crystal.hpp"
#include "sixfold/mr/search/search.hpp"
#include "sixfold/refine/bending/cross_validation.hpp"

namespace sixfold {

/// Its arguments must outlive it.
SizesOn sizes_of_search(const Crystal& crystal, const Bodies& bodies,
                        const refine::CrossValidation& cross_validation);

/// `inputs` and `job` must outlive a route.
class SearchRoute {
 public:
  /// Throws InputError.
  SearchRoute(const Inputs& inputs, const Dataset& dataset, const JobContext& job);
  /// With one of `parent`'s models for each component. Throws CellTooSmall.
  SearchRoute(const SearchRoute& parent, std::span<const std::size_t> ranks);

  /// Nothing unless it has a choice of models.
  std::optional<SearchRoute> with_largest_models() const;
  SizesOn sizes() const;
  /// Those that the job's settings give.
  SearchOptions options() const;
  /// `frame` is a structure on whose origin to write the answer, if it fits and there is no reference.
  RigidResult run(const SearchOptions& options, const ModelFile* frame = nullptr);
  /// As many atoms as it is likely to place, at arbitrary places, for planning what follows.
  std::shared_ptr<const gemmi::Structure> likely_contents() const;
  const Dataset& dataset() const { return dataset_; }

 private:
  void set_up(std::span<const ModelChoices> choices, std::span<const std::size_t> ranks);
  JudgedSolution search_with(const SearchOptions& options);
  /// If the data obey a higher point group and a quick search fails in their own, that group is tried first.
  JudgedSolution search_here_or_above(SearchOptions options);
  RigidResult search_once(const SearchOptions& options, const ModelFile* frame);
  RigidResult search_with_the_best(SearchOptions options, const ModelFile* frame);

  SearchOptions with_proof(SearchOptions options) const;

  const Inputs& inputs_;
  const JobContext& job_;
  PreparedComponents models_;
  std::optional<Dataset> given_dataset_;  ///< Kept if there is a choice of models.
  Remarks remarks_;
  Dataset dataset_;  ///< In the fixed part's indexing, with its free flags.
  Bodies bodies_;
  Contents contents_;
  std::optional<Pose> fixed_;
  double d_min_ = 0;
  std::optional<Crystal> crystal_;
  std::optional<refine::CrossValidation> cross_validation_;
};

class ValidationRoute {
 public:
  /// For `model`, in each of `indexings`; there is at least one. Throws InputError.
  ValidationRoute(const Inputs& inputs, InputModel model, const Dataset& dataset,
                  std::span<const Indexing> indexings, const JobContext& job);

  SizesOn sizes() const;
  RigidResult run();

 private:
  struct Indexed {
    FlaggedDataset flagged;
    Crystal crystal;
  };

  const Inputs& inputs_;
  const JobContext& job_;
  InputModel model_;
  Remarks remarks_;
  Bodies bodies_;
  std::deque<Indexed> indexed_;
};

}  // namespace sixfold
