// Spreads the CPU's loops over threads.
#pragma once

#include <memory>

#include "loops.hpp"
#include "sixfold/compute/device.hpp"
#include "sixfold/core/thread_pool.hpp"

namespace sixfold::cpu {

std::unique_ptr<Stream> make_stream(std::shared_ptr<ThreadPool> threads, const Loops& loops);

}  // namespace sixfold::cpu
