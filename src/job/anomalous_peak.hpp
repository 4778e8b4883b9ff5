// How well a placement's phases show the anomalous scatterers.
#pragma once

#include "rigid_result.hpp"

namespace sixfold {

/// The highest peak of the anomalous difference map, in rms deviations of the noise where it lies.
double highest_anomalous_peak(std::span<const Pose> poses, int group, const SolutionSpace& space,
                              ThreadPool& threads);

}  // namespace sixfold
