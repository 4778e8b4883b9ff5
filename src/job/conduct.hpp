// What every kind of job does around its science: outputs, errors and the exit code.
#pragma once

#include "routes.hpp"
#include "sixfold/job/job.hpp"

namespace sixfold {

/// Checks the output folder, lets `find` fill the result, finishes the model and writes the files.
/// Throws only Cancelled.
Outcome conduct(const Request& request, Hardware& hardware, const Monitor& monitor,
                const std::vector<std::filesystem::path>& inputs,
                const std::function<void(const JobContext&, Result&)>& find);

}  // namespace sixfold
