// A finished job, as the installed header shows it.
#pragma once

#include <memory>

#include "sixfold/job/result.hpp"
#include "sixfold/sixfold.hpp"

namespace sixfold {

std::shared_ptr<const KeptOutputs> keep_outputs(Result result);

}  // namespace sixfold
