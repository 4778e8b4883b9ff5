#include "sixfold/crystal/dataset.hpp"

#include <algorithm>
#include <cmath>

#include "sixfold/core/errors.hpp"

namespace sixfold {

Dataset prepare_dataset(ReflectionData data, ThreadPool& threads) {
  if (!data.space_group->is_sohncke()) {
    throw InputError("its space group, " + data.space_group->xhm() +
                     ", has a mirror or a centre of inversion and cannot hold a chiral molecule; see "
                     "--space-group");
  }
  Observations observations = prepare_observations(data, threads);
  const Indexing as_given{.cell = data.cell};
  return {std::move(data), std::move(observations), as_given};
}

Dataset reindexed(Dataset dataset, const Indexing& indexing, const gemmi::SpaceGroup& group) {
  reindex(dataset.data, dataset.observations, indexing, group);
  // h″ = h·M₁·M₂
  const gemmi::Mat33 both =
      gemmi::rot_as_mat33(dataset.indexing.op).multiply(gemmi::rot_as_mat33(indexing.op));
  dataset.indexing = indexing;
  for (int i = 0; i < 9; ++i)
    dataset.indexing.op.rot[i / 3][i % 3] =
        static_cast<int>(std::lround(both[i / 3][i % 3] * gemmi::Op::DEN));
  return dataset;
}

double resolution_of(const Dataset& dataset) {
  return 1 / std::sqrt(std::ranges::max(dataset.observations.values, {}, &Observation::s2).s2);
}

}  // namespace sixfold
