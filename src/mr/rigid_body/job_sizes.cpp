// The memory that a job's calls can need, found by laying out each of them with no memory.
#include "sixfold/mr/rigid_body/job_sizes.hpp"

#include <algorithm>

#include "sixfold/mr/rigid_body/layout.hpp"

namespace sixfold {
namespace {

/// The ten fits of a validation; a search's many candidates are worth no more engines than that.
constexpr int kFitsWanted = 10;

Bytes largest_search_call(const Crystal& crystal, const Bodies& bodies, JobKind kind, const Device& device) {
  const bool is_search = kind == JobKind::MolecularReplacement;
  const int groups = static_cast<int>(crystal.groups().size());
  const int most_poses = crystal.tncs() ? kMostTncsOrder : 2;
  Bytes largest = 0;
  for (const ResolutionCut& limit : crystal.search_limits()) {
    for (const int fixed : {0, is_search || bodies.has_several_chains(0) ? kMostPosesPerFit : 0}) {
      const SceneShape scene{limit.rows, crystal.operators(), bodies.size(), fixed};
      const TranslationSearch search{crystal.map_grid(fixed > 0, limit), most_poses, kernels::kMostPeaks};
      largest = std::max(largest, bytes_of_call(scene, translation_shape(device, scene, search, groups,
                                                                         is_search ? SIZE_MAX : 1)));
    }
  }
  const ResolutionCut finest = crystal.search_limits().back();
  const SceneShape scene{finest.rows, crystal.operators(), bodies.size(), kMostPosesPerFit};
  for (int body = 0; is_search && body < bodies.size(); ++body) {
    const kernels::PackedTable packed =
        packed_shape(transform_grid(bodies[body], finest.d_min), {}, finest.d_min);
    largest = std::max(largest, bytes_of_call(scene, rotation_shape(scene, packed, SIZE_MAX)));
  }
  return largest;
}

}  // namespace

JobSizes job_sizes(std::span<const Crystal* const> crystals, const Bodies& bodies, JobKind kind,
                   const Device& device) {
  JobSizes sizes{bodies.workspace_bytes(), bodies.transform_bytes(), 0, kFitsWanted};
  for (const Crystal* crystal : crystals) {
    sizes.transform +=
        bytes_of(crystal->table(ReflectionChoice::All)) + bytes_of(crystal->table(ReflectionChoice::WorkSet));
    const SceneShape scene{crystal->table().rows, crystal->operators(), bodies.size(), kMostPosesPerFit};
    sizes.engine = std::max(sizes.engine, bytes_of_call(scene, fit_shape(1, SIZE_MAX)));
    sizes.working_set =
        std::max({sizes.working_set, sizes.engine, largest_search_call(*crystal, bodies, kind, device),
                  bytes_of_call(scene, shift_shape(kMostPosesPerFit, kMostGivenShifts))});
  }
  return sizes;
}

}  // namespace sixfold
