// A card, real or virtual, and the memory that is taken from it.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "sixfold/compute/device.hpp"
#include "sixfold/compute/faults.hpp"

namespace sixfold {

/// Counts bytes against a limit. May be used from several threads.
class ByteCounter {
 public:
  /// False, and nothing is counted, if the total would pass `limit`.
  bool take(Bytes bytes, Bytes limit);
  void give_back(Bytes bytes);
  Bytes held() const;
  Bytes peak() const;

 private:
  mutable std::mutex mutex_;
  Bytes held_ = 0;
  Bytes peak_ = 0;
};

/// Lasts as long as the process's Hardware, and may serve several jobs at once.
class Card {
 public:
  /// A virtual card has `virtual_bytes` in all, whatever its device has.
  Card(int index, std::shared_ptr<Device> device, std::optional<Bytes> virtual_bytes = {});
  ~Card();
  Card(const Card&) = delete;
  Card& operator=(const Card&) = delete;

  /// What users call it. Cards that are left out leave gaps.
  int index() const { return index_; }
  bool is_virtual() const { return virtual_bytes_.has_value(); }
  const Device& device() const { return *device_; }
  /// As it was at the last `measure`.
  CardDescription description() const;
  /// Call it while no job holds memory here.
  void measure();

  bool separates_buffers() const { return separation_.buffers; }

  /// Look-ups a second in that kind of call: as last measured, or else in the latest kind that was.
  double rate(const std::string& kind) const;
  bool has_rate(const std::string& kind) const;
  void set_rate(const std::string& kind, double rate);

  /// The jobs that hold memory and have it as their own card.
  std::atomic<int>& owners() { return owners_; }

  bool has_lost_context();
  bool was_lost_on_purpose() const { return lost_on_purpose_; }
  /// For tests. A GPU meets an illegal address, and a CPU card acts as if it had. It must be current.
  void lose_context();

  /// Throws std::logic_error unless this card is current on the calling thread. On a machine with one GPU,
  /// nothing else would show a missing cudaSetDevice.
  void require_current() const;

  /// Streams are kept between jobs. Each may be used only while this card is current.
  std::unique_ptr<Stream> take_stream();
  void return_stream(std::unique_ptr<Stream> stream);

 private:
  friend class CurrentCard;
  friend class Buffer;

  int index_;
  std::shared_ptr<Device> device_;
  std::optional<Bytes> virtual_bytes_;
  Separation separation_ = separation_asked_for();
  ByteCounter bytes_;
  std::atomic<int> owners_ = 0;
  std::atomic<bool> lost_on_purpose_ = false;
  mutable std::mutex mutex_;
  std::map<std::string, double> rates_;
  double latest_rate_ = device_->look_ups_per_second();
  CardDescription description_;
  std::vector<std::unique_ptr<Stream>> idle_streams_;
};

/// Makes a card current on this thread for a scope.
class CurrentCard {
 public:
  explicit CurrentCard(Card& card);
  ~CurrentCard();
  CurrentCard(const CurrentCard&) = delete;
  CurrentCard& operator=(const CurrentCard&) = delete;

 private:
  Card* outer_;
};

/// The only owner of a card's memory. It is counted against the card's budget, and against a job's limit.
class Buffer {
 public:
  /// Throws CardFault, with the bytes asked for.
  Buffer(Card& card, ByteCounter& job_bytes, Bytes job_limit, std::size_t bytes);
  ~Buffer();
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  /// Its card must be current.
  void* data() const;
  std::size_t size() const { return bytes_; }

 private:
  Card& card_;
  ByteCounter& job_bytes_;
  std::size_t bytes_;
  void* data_ = nullptr;
};

}  // namespace sixfold
