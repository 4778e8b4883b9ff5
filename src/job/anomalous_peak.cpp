#include "anomalous_peak.hpp"

#include <gemmi/model.hpp>

#include "sixfold/mr/rigid_body/poses.hpp"

namespace sixfold {

double highest_anomalous_peak(std::span<const Pose> poses, int group, const SolutionSpace& space,
                              ThreadPool& threads) {
  ReflectionData data = space.dataset.data;
  data.space_group = space.crystal.groups()[group];
  std::vector<PlacedBody> bodies;
  for (const Pose& pose : poses)
    bodies.push_back({placement_of(pose, space.bodies, data.cell), static_cast<int>(bodies.size())});
  const auto model = assemble(bodies, data.cell, *data.space_group, AtomSet::Searched).structure;
  double highest = 0;
  for (const MapFeature& peak :
       make_maps(*model, data, space.dataset.observations, threads).anomalous_peaks) {
    // On a symmetry axis the noise of the mates adds in phase.
    const int mates = 1 + model->cell.is_special_position(peak.position, resolution_of(space.dataset));
    highest = std::max(highest, peak.height / std::sqrt(mates));
  }
  return highest;
}

}  // namespace sixfold
