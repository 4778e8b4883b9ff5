// The part that --fixed gives: its frame.
#pragma once

#include "sixfold/crystal/dataset.hpp"
#include "sixfold/io/read_model.hpp"
#include "sixfold/model/body.hpp"

namespace sixfold {

/// The data in the part's indexing and space group. Throws InputError if it has another cell.
Dataset in_frame_of_fixed_part(const Dataset& dataset, const ModelFile& fixed, const Body& body,
                               ThreadPool& threads);

}  // namespace sixfold
