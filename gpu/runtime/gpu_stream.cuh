// How a device makes its streams.
#pragma once

#include <memory>
#include <optional>
#include <shared_mutex>

#include "launch.cuh"
#include "separate_context.cuh"

namespace sixfold::gpu {

/// What the streams of one card share.
struct CardStreams {
  int ordinal = 0;
  std::optional<SeparateContext> context;
  /// The plans of a context share cuFFT's loaded kernels and tables, so none of a card's is made or destroyed
  /// while another is being launched.
  std::shared_mutex plans;
};

/// `card` must outlive it.
std::unique_ptr<Stream> make_stream(CardStreams& card);

}  // namespace sixfold::gpu
