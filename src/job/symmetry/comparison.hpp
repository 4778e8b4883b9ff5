// The placements in a point group and its subgroups, scored on the same reflections.
#pragma once

#include "sixfold/job/result.hpp"
#include "sixfold/job/symmetry_finding.hpp"
#include "sixfold/mr/symmetry/choice.hpp"
#include "sixfold/mr/symmetry/twinned_fit.hpp"

namespace sixfold {

class GroupComparison {
 public:
  /// A placement, fitted as a twin.
  struct Account {
    const gemmi::SpaceGroup* group;
    Indexing indexing;
    TwinnedCrystal crystal;
    GroupScore score;
    bool adds_nothing = false;  ///< To the placement in the data's own group.
  };

  struct Entry {
    PointGroupSetting setting;
    bool searched = false;
    bool has_room = true;
    std::optional<RigidResult> result;
    std::optional<RigidResult> unscored;  ///< A later one, which takes its place unless it is worse.
    std::optional<Account> account;       ///< Of `result`.
    std::optional<Account> descent;  ///< Of the placement in the data's own group, described in this one.
    /// If either is better with fewer copies: the model of each that is left.
    std::vector<std::string> needed_copies;
  };

  /// `dataset` has every free flag and the indices that the data came with, and must outlive it.
  GroupComparison(const Dataset& dataset, ThreadPool& threads);

  /// The data's own group is first, and then its subgroups, the highest first.
  const std::vector<Entry>& entries() const { return entries_; }
  int index_of(std::size_t entry) const {
    return entries_[0].setting.order() / entries_[entry].setting.order();
  }
  /// Its maximal subgroups.
  std::vector<std::size_t> next_below(std::size_t entry) const;

  void record(std::size_t entry, std::optional<RigidResult> result, bool has_room);

  /// Scores what is new, and chooses. Nothing if the model has no room in the data's group, and no placement
  /// in another. With `hurry`, nothing more is scored.
  std::optional<SubgroupFinding> choose(bool hurry);

  /// Moved as the twinned fit moved it, if it is a subgroup's.
  RigidResult result_of(std::size_t entry) const;

 private:
  void score_own_group();
  void score_search(Entry& entry);
  void score_descent(Entry& entry);
  Account fitted(const TwinnedCrystal& start, const gemmi::SpaceGroup& group, const Indexing& indexing) const;
  LlgDifference as_twin(const gemmi::Structure& atoms, const Dataset& whole_low) const;
  std::optional<GroupChoice> rank() const;
  PointGroupTrial trial_of(std::size_t entry) const;

  const Dataset& dataset_;
  ThreadPool& threads_;
  std::vector<Entry> entries_;
  ReflectionSample sample_;
  bool own_is_scored_ = false;
};

}  // namespace sixfold
