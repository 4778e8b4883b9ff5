// How a device makes its streams.
#pragma once

#include <memory>
#include <optional>

#include "launch.cuh"
#include "separate_context.cuh"

namespace sixfold::gpu {

/// What the streams of one card share.
struct CardStreams {
  int ordinal = 0;
  std::optional<SeparateContext> context;
};

/// `card` must outlive it.
std::unique_ptr<Stream> make_stream(CardStreams& card);

}  // namespace sixfold::gpu
