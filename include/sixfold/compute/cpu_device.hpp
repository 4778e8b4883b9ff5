// The CPU as a card: threads and SIMD.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sixfold/compute/device.hpp"
#include "sixfold/core/thread_pool.hpp"

namespace sixfold {

/// Of "avx512", "avx2" and "scalar", those that this CPU runs, fastest first. All give the same bits.
std::vector<std::string> instruction_sets();

/// With no `instruction_set`, takes SIXFOLD_SIMD from the environment, or else the fastest.
/// Throws InputError for one that this CPU lacks.
std::shared_ptr<Device> make_cpu_device(std::shared_ptr<ThreadPool> threads,
                                        std::string instruction_set = {});

}  // namespace sixfold
