// The rotation search: which orientations are worth translating.
#pragma once

#include <map>
#include <utility>

#include "effort.hpp"
#include "sixfold/mr/rigid_body/scorer.hpp"

namespace sixfold {

/// Of the whole grid, by the rotation function, in a full search.
double share_worth_translating(int operators);

class Nominator {
 public:
  explicit Nominator(const Scorer& scorer) : scorer_(scorer) {}

  /// Up to `count` orientations of `model`, and those remembered. Records the rotation function in `step`.
  std::vector<Quaternion> nominate(const LikelihoodTarget& target, const Pose& model, const Effort& effort,
                                   std::size_t count, SearchStep& step);
  /// The best few of the orientations that the self-rotation function relates to those of `placed`.
  std::vector<Quaternion> nominate_by_ncs(const LikelihoodTarget& target, const Pose& model,
                                          std::span<const Pose> placed);
  /// Copies often share an orientation, and a copy that lost one step may win the next.
  void remember(const Pose& pose);

 private:
  const std::vector<Quaternion>& fast_peaks(const LikelihoodTarget& target, const Pose& model);
  const std::vector<Quaternion>& grid(int body, const ResolutionCut& limit);
  /// Random orientations, and then the part of the grid that may hold the best `count`. Empty if too much
  /// may.
  std::vector<Quaternion> shortlist(const LikelihoodTarget& target, const Pose& model, std::size_t count);

  const Scorer& scorer_;
  std::map<int, std::vector<Quaternion>> fast_peaks_;
  std::map<int, std::vector<Quaternion>> remembered_;
  std::map<int, std::vector<Quaternion>> ncs_rotations_;
  std::pair<int, int> grid_key_{-1, 0};
  std::vector<Quaternion> grid_;
};

}  // namespace sixfold
