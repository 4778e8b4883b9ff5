// The choice among point groups, as a pure function of their scores. docs/symmetry.md gives the reasons.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sixfold/maps/twins.hpp"

namespace sixfold {

struct GroupScore {
  int order = 1;              ///< Of the point group.
  bool may_be_chosen = true;  ///< If not, it can still leave the choice open.
  /// Of each reflection that all groups share, from `fit_twinned`. It says which placement is the better, but
  /// copies that are free to differ also make up for a model's errors, in any crystal.
  std::vector<double> llgs;
  /// Over the data's own group, from the distribution of a twin's intensities. It says whether the crystal is
  /// a twin of so many domains, but little of their group.
  LlgDifference as_twin;
};

enum class Lead { None, Slight, Clear };

/// Of the first over the second, in the LLGs of their reflections alone.
Lead lead_of(std::span<const double> llgs, std::span<const double> others);
/// The lesser of the two leads.
Lead lead_of(const GroupScore& score, const GroupScore& other);

struct GroupChoice {
  std::size_t chosen = 0;
  std::optional<std::size_t> rival;  ///< If the choice is open.
};

/// The highest group that no other clearly leads. At least one may be chosen.
GroupChoice choose_group(std::span<const GroupScore> scores);

double total_llg(std::span<const double> llgs);

}  // namespace sixfold
