// A search for many weak copies that is led by the finest reflections.
#pragma once

#include "../proof/trials.hpp"
#include "placer.hpp"

namespace sixfold {

/// One of several copies of a distant model is lost among wrong ones at low resolution, where a rigid search
/// looks, but may be among the best few dozen at high resolution. Those `finalists` are tried in pairs, and a
/// pair that stands out is built on. Returns the solutions that stood out.
std::vector<Solution> follow_fine_leads(Trials& trials, std::span<const Solution> finalists,
                                        const Contents& contents, Placer& placer, double chance_llg);

}  // namespace sixfold
