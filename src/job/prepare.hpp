// From a job's reflections to its data set.
#pragma once

#include <string>

#include "sixfold/crystal/dataset.hpp"
#include "sixfold/job/inputs.hpp"

namespace sixfold {

/// Its free flags are not yet complete: they depend on the indexing. Throws InputError.
Dataset dataset_of(const Inputs& inputs, ThreadPool& threads);

struct FlaggedDataset {
  Dataset dataset;
  std::string note;  ///< On where the flags came from.
};

FlaggedDataset with_free_flags(Dataset dataset, const Inputs& inputs);

/// The indexings in which a model's cell fits the data; none if it has no cell.
std::vector<Indexing> indexings_that_fit(const ModelFile& model, const ReflectionData& data);

/// Every atom of a placed model, unfitted, in a cell that may differ a little from its own: its centre keeps
/// its fractional place.
std::shared_ptr<const gemmi::Structure> as_it_stands(const Body& body, const ModelFile& file,
                                                     const ReflectionData& data);
std::shared_ptr<const gemmi::Structure> as_it_stands(const InputModel& model, const ReflectionData& data);

/// The same model, taken to lie in the data's cell and space group.
ModelFile in_cell_of(ModelFile model, const ReflectionData& data);

}  // namespace sixfold
