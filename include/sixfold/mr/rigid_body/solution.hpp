// Placed copies, and what is known of how far to believe them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sixfold/card/setting.hpp"
#include "sixfold/report/result.hpp"

namespace sixfold {

struct ModelCopy {
  Pose pose;
  std::vector<Pose> parts;  ///< If not empty, these stand for `pose` in every score.
};

/// Copies that translational NCS relates are next to each other.
struct Solution {
  static constexpr int kAnyGroup = -1;

  std::vector<ModelCopy> copies;
  int group = kAnyGroup;     ///< Among Crystal::groups.
  double llg = 0;            ///< With all reflections, and with any part given as fixed.
  double penalised_llg = 0;  ///< The LLG with no hinge bent, less a penalty for clashes.
  double last_llg = 0;       ///< What the last step added.
  std::vector<std::shared_ptr<const SearchStep>> steps;

  /// One for each copy.
  std::vector<Pose> whole_poses() const;
  /// Those that are scored.
  std::vector<Pose> poses() const;
  void set_poses(const std::vector<Pose>& poses);
};

/// For one copy or one pair, with all the others fixed.
struct CopyEvidence {
  std::size_t first = 0;
  std::size_t count = 1;
  double llg = 0;      ///< Over the others alone.
  double net_llg = 0;  ///< The same, less what its random translations, or its extra parameters, would gain.
  std::optional<double> tfz;
  double clash_share = 0;
  std::vector<double> null_llgs;
};

/// What a search or a validation hands to the job.
struct Answer {
  Verdict verdict = Verdict::NoSolution;
  std::string reason;
  std::string next_step;
  Solution solution;  ///< May have no copies.
  std::vector<Pose> fixed;
  std::vector<CopyEvidence> evidence;
  std::optional<double> final_llg;  ///< On the work set.
  std::optional<double> expected_llg;
  std::vector<Alternative> alternatives;
  NullDistribution null_distribution;
  std::vector<std::string> warnings;
  bool time_limit_reached = false;
};

}  // namespace sixfold
