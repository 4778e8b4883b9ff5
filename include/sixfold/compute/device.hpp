// What a back end supplies: memory, and queues that run kernels. launch.hpp puts a kernel on a queue.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "sixfold/core/errors.hpp"
#include "sixfold/planner/plan.hpp"

namespace sixfold {

class Card;
class CpuStream;
class GpuStream;
class ThreadPool;

/// A card ran out of memory or failed. Its work can move to another.
class CardFault : public ResourceError {
 public:
  using ResourceError::ResourceError;
};

/// Work runs in the order given, and may still be running when a call returns.
class Stream {
 public:
  virtual ~Stream() = default;

  /// `from` has been read when it returns.
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  /// Waits for all work before it.
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;
  /// Within the card.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void clear(void* at, std::size_t bytes) = 0;
  virtual void wait() = 0;

  /// One of the two is null.
  virtual CpuStream* on_cpu() { return nullptr; }
  virtual GpuStream* on_gpu() { return nullptr; }

 protected:
  /// Throws std::logic_error while another card is current than the one that it was taken from.
  void require_current() const;

 private:
  friend class Card;
  const Card* card_ = nullptr;
};

/// Kernels see their inputs as constant, so `to` may be.
template <typename T, typename Values>
void upload(Stream& stream, const T* to, const Values& from) {
  const T* first = std::data(from);
  if (std::size(from) > 0) stream.upload(const_cast<T*>(to), first, std::size(from) * sizeof(T));
}

template <typename T>
std::vector<T> download(Stream& stream, const T* from, std::size_t count) {
  std::vector<T> values(count);
  if (count > 0) stream.download(values.data(), from, count * sizeof(T));
  return values;
}

/// A CUDA device, or some of the CPU's threads. Failures throw CardFault.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::string name() const = 0;
  /// Null for a GPU.
  virtual ThreadPool* threads() const = 0;
  bool is_gpu() const { return threads() == nullptr; }
  /// Of scattered 16-byte cells in a table, roughly: the unit in which callers give the cost of their work.
  /// It sets how often progress is reported, and time estimates; never a result.
  virtual double look_ups_per_second() const = 0;

  /// Directs the calling thread's work to it. All calls below need this first.
  virtual void make_current() = 0;
  virtual CardDescription memory() = 0;
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  virtual std::unique_ptr<Stream> new_stream() = 0;

  /// Whether a fault has ended all work on it for as long as this process lives.
  virtual bool has_lost_context() { return false; }
  /// Causes such a fault, for tests.
  virtual void lose_context() {}
};

}  // namespace sixfold
