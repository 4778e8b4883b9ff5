// The part that --fixed gives: its frame, its error, and whether to believe it.
#pragma once

#include "sixfold/io/read_model.hpp"
#include "sixfold/mr/rigid_body/scorer.hpp"

namespace sixfold {

/// Moves the result's data to the part's indexing and space group. Throws InputError if it has another cell.
void adopt_fixed_frame(const ModelFile& fixed, const Body& body, Result& result, ThreadPool& threads);

/// It stays where it is; only its error is refined.
Pose refine_error(const Scorer& scorer, Pose fixed);

/// Lowers the verdict if the scorer's anchor fits no better than in a random position.
void doubt_fixed_part(Scorer& scorer, Answer& answer);

}  // namespace sixfold
