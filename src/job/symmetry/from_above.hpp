// A search in a higher point group that the data obey. There, several weak copies are one strong one.
#pragma once

#include "sixfold/crystal/point_groups.hpp"
#include "sixfold/job/job.hpp"
#include "sixfold/mr/search/search.hpp"

namespace sixfold {

/// The highest that the data obey and that the copies can be shared out in.
std::optional<PointGroupSetting> higher_group_to_search(const Dataset& dataset, const Contents& contents);

struct FailedSearch {
  const Dataset& dataset;
  Bodies& bodies;
  const Contents& contents;
  const SearchOptions& options;
  double d_min;
  std::optional<double> search_d_min;
  const JobContext& job;
};

/// The copies that are solved in that group, with the mates that fill the data's own asymmetric unit. They
/// are on the data's axes, but on no particular origin. Empty if there is no solution.
std::vector<Pose> copies_found_in(const PointGroupSetting& setting, const FailedSearch& failed);

}  // namespace sixfold
