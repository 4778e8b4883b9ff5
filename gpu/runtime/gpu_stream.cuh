// How a device makes its streams.
#pragma once

#include <memory>

#include "launch.cuh"

namespace sixfold::gpu {

std::unique_ptr<Stream> make_stream(int ordinal);

}  // namespace sixfold::gpu
