// Reflections with their prepared observations, in one indexing and one space group.
#pragma once

#include "sixfold/crystal/indexing.hpp"

namespace sixfold {

struct Dataset {
  ReflectionData data;
  Observations observations;
  Indexing indexing;  ///< From the indices that the data came with.
};

/// Throws InputError for too few reflections, or a space group that cannot hold a chiral molecule.
Dataset prepare_dataset(ReflectionData data, ThreadPool& threads);

/// `indexing` starts from the present indices of `dataset`.
Dataset reindexed(Dataset dataset, const Indexing& indexing, const gemmi::SpaceGroup& group);

/// In Å.
double resolution_of(const Dataset& dataset);

}  // namespace sixfold
