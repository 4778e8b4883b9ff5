#include "sixfold/compute/engine.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

namespace sixfold {
namespace {

constexpr double kSecondsPerRound = 0.1;
constexpr double kMostSecondsPerRound = 0.7;
/// Freeing a GPU's memory waits for all of its streams, so an engine grows seldom.
constexpr Bytes kLeastAllocation = 256'000'000;

}  // namespace

std::unique_ptr<Buffer> CardAllowance::allocate(std::size_t bytes) {
  return std::make_unique<Buffer>(card_, bytes_, limit_, bytes);
}

const void* CardAllowance::copy_of(const std::shared_ptr<const void>& owner, const void* values,
                                   std::size_t bytes, Stream& stream) {
  card_.require_current();
  if (!card_.device().is_gpu() && !card_.is_virtual()) return values;
  const std::lock_guard lock(mutex_);
  auto known = copies_.find(values);
  if (known == copies_.end()) {
    std::unique_ptr<Buffer> buffer = allocate(bytes);
    stream.upload(buffer->data(), values, bytes);
    stream.wait();  // Other streams will read it.
    ++uploads_;
    known = copies_.emplace(values, Uploaded{owner, std::move(buffer)}).first;
  }
  return known->second.buffer->data();
}

Engine::~Engine() {
  free_memory();
  if (stream_) card().return_stream(std::move(stream_));
}

Stream& Engine::stream() {
  card().require_current();
  if (!stream_) stream_ = card().take_stream();
  return *stream_;
}

/// Queued kernels may still use those that go.
void Engine::keep_buffers(std::size_t count) noexcept {
  if (buffers_.size() <= count) return;
  try {
    const CurrentCard current(card());
    if (stream_) stream_->wait();
  } catch (const CardFault&) {  // NOLINT(bugprone-empty-catch): a card that has failed runs nothing.
  }
  buffers_.resize(count);
}

void* Engine::separate_buffer(std::size_t index, std::size_t bytes) {
  if (index < buffers_.size() && buffers_[index]->size() != bytes) keep_buffers(index);
  if (index == buffers_.size()) buffers_.push_back(allowance_.allocate(bytes));
  return buffers_[index]->data();
}

MemoryLayout::Place Engine::reserve(Bytes bytes) {
  card().require_current();
  if (bytes > capacity_) {
    throw std::logic_error(
        fmt::format("a call needs {} bytes of an engine planned for {}", bytes, capacity_));
  }
  if (card().separates_buffers()) {
    return [this, next = std::size_t{0}](std::size_t /*offset*/, std::size_t length) mutable {
      return separate_buffer(next++, length);
    };
  }
  if (buffers_.empty() || buffers_[0]->size() < bytes) {
    const Bytes generous =
        std::max({bytes, kLeastAllocation, buffers_.empty() ? 0 : 2 * buffers_[0]->size()});
    free_memory();
    buffers_.push_back(allowance_.allocate(std::min(generous, capacity_)));
  }
  return [start = static_cast<std::byte*>(buffers_[0]->data())](std::size_t offset, std::size_t /*bytes*/) {
    return start + offset;
  };
}

std::size_t Engine::round_size(double look_ups_per_item, std::size_t batch, std::size_t busy,
                               std::size_t most) const {
  const auto batches_in = [&](double seconds) {
    const double items = seconds * device().look_ups_per_second() / look_ups_per_item;
    return static_cast<std::size_t>(std::min(items, 1e9)) / batch;
  };
  const std::size_t unit = std::min(busy, batches_in(kMostSecondsPerRound) + 1);
  const std::size_t batches = (batches_in(kSecondsPerRound) / unit + 1) * unit;
  return std::min(batches, most / batch) * batch;
}

}  // namespace sixfold
