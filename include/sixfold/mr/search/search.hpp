// Molecular replacement: deeper and deeper passes, until the verdict is no longer open.
#pragma once

#include "sixfold/job/request.hpp"
#include "sixfold/mr/rigid_body/contents.hpp"
#include "sixfold/mr/rigid_body/scorer.hpp"

namespace sixfold {

struct SearchOptions {
  Depth depth = Depth::Auto;
  std::optional<Scheduler::Clock::time_point> deadline;
  int models_tried = 1;
  bool auto_goes_to_full = true;
};

/// Any fixed part is in the crystal's first group.
Answer search_crystal(const Scorer& scorer, const Contents& contents, const SearchOptions& options,
                      const Monitor& monitor);

struct Glance {
  double llg = 0;
  std::optional<double> tfz;
  int group = 0;
  bool stands_out = false;  ///< From chance, though perhaps not enough to be believed.
};

/// The best first copy of a quick search, for ranking models. Nothing if no placement packs.
std::optional<Glance> glance_at(const Scorer& scorer, const Contents& contents);

}  // namespace sixfold
