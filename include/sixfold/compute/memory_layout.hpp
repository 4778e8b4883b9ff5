// Where a call's buffers lie. Run with no memory, the code that lays them out gives the planner its size.
#pragma once

#include <cstddef>
#include <functional>
#include <utility>

namespace sixfold {

class MemoryLayout {
 public:
  /// Gives the address of a buffer, from its offset in the whole and its bytes.
  using Place = std::function<void*(std::size_t offset, std::size_t bytes)>;

  static constexpr std::size_t kAlignment = 256;

  /// With no `place` it only counts, and every buffer is null.
  explicit MemoryLayout(Place place = {}) : place_(std::move(place)) {}

  /// Not initialised.
  template <typename T>
  T* take(std::size_t count) {
    void* start = place_ ? place_(bytes_, count * sizeof(T)) : nullptr;
    bytes_ += (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
    return static_cast<T*>(start);
  }
  std::size_t bytes() const { return bytes_; }

 private:
  Place place_;
  std::size_t bytes_ = 0;
};

template <typename LayOut>
std::size_t bytes_of_layout(LayOut lay_out) {
  MemoryLayout counting;
  lay_out(counting);
  return counting.bytes();
}

}  // namespace sixfold
