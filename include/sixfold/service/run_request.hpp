// A whole job with its files, as the command line, the workers and the API run it: load, run, write.
#pragma once

#include "sixfold/compute/hardware.hpp"
#include "sixfold/core/monitor.hpp"
#include "sixfold/job/request.hpp"
#include "sixfold/job/result.hpp"

namespace sixfold {

/// Throws only Cancelled. Any other failure gives the verdict `error`, and PREFIX.json if that can be
/// written.
Result run_request(const Request& request, Hardware& hardware, const Monitor& monitor = {});

}  // namespace sixfold
