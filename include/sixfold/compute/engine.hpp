// A job's memory and streams on one card.
#pragma once

#include <atomic>
#include <functional>
#include <map>

#include "sixfold/compute/card.hpp"
#include "sixfold/compute/memory_layout.hpp"

namespace sixfold {

/// What one job may hold on a card, and the copies of its inputs that the job's engines there share.
class CardAllowance {
 public:
  CardAllowance(Card& card, Bytes limit) : card_(card), limit_(limit) {}

  Card& card() const { return card_; }
  Bytes limit() const { return limit_; }
  Bytes peak_bytes() const { return bytes_.peak(); }
  /// The copies made.
  int uploads() const { return uploads_; }
  std::unique_ptr<Buffer> allocate(std::size_t bytes);

  /// The card's copy of `values`, which `owner` keeps alive. It is made on the first call.
  const void* copy_of(const std::shared_ptr<const void>& owner, const void* values, std::size_t bytes,
                      Stream& stream);

 private:
  struct Uploaded {
    std::shared_ptr<const void> owner;
    std::unique_ptr<Buffer> buffer;
  };

  Card& card_;
  Bytes limit_;
  ByteCounter bytes_;
  std::mutex mutex_;
  std::map<const void*, Uploaded> copies_;
  std::atomic<int> uploads_ = 0;
};

/// Called after each round of work with the items that it finished. It may throw. False asks the caller to
/// stop, and to leave the results of the remaining items untouched.
using RoundDone = std::function<bool(std::size_t items)>;

/// A stream, and memory for one call at a time. It carries nothing from one call to the next.
/// Its card must be current for every use.
class Engine {
 public:
  /// `capacity` is the most that it may allocate.
  Engine(CardAllowance& allowance, Bytes capacity) : allowance_(allowance), capacity_(capacity) {}
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  CardAllowance& allowance() const { return allowance_; }
  Card& card() const { return allowance_.card(); }
  const Device& device() const { return card().device(); }
  Bytes capacity() const { return capacity_; }
  Stream& stream();

  /// Calls `lay_out(MemoryLayout&)` to find its size, and again with memory, and returns what it then
  /// returns. The buffers last until the next call.
  template <typename LayOut>
  auto lay_out(LayOut lay_out) {
    MemoryLayout layout(reserve(bytes_of_layout(lay_out)));
    return lay_out(layout);
  }
  /// Waits for its work first. Its card need not be current.
  void free_memory() noexcept { keep_buffers(0); }

  /// The items for a round of about a tenth of a second: a whole number of `batch`es, and at most `most`.
  /// Multiples of `busy` batches keep the card busy, but give way where a round would then be slow to notice
  /// a cancellation or a deadline.
  std::size_t round_size(double look_ups_per_item, std::size_t batch, std::size_t busy,
                         std::size_t most) const;

 private:
  MemoryLayout::Place reserve(Bytes bytes);
  void* separate_buffer(std::size_t index, std::size_t bytes);
  void keep_buffers(std::size_t count) noexcept;

  CardAllowance& allowance_;
  Bytes capacity_;
  std::unique_ptr<Stream> stream_;
  std::vector<std::unique_ptr<Buffer>> buffers_;  ///< One, unless the card separates them.
};

}  // namespace sixfold
