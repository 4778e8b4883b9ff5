// The part that --fixed gives: its frame.
#pragma once

#include "sixfold/core/thread_pool.hpp"
#include "sixfold/io/read_model.hpp"
#include "sixfold/model/body.hpp"
#include "sixfold/report/result.hpp"

namespace sixfold {

/// Moves the result's data to the part's indexing and space group. Throws InputError if it has another cell.
void adopt_fixed_frame(const ModelFile& fixed, const Body& body, Result& result, ThreadPool& threads);

}  // namespace sixfold
