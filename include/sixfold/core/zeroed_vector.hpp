// A vector for large tables, whose zeros come from the operating system and not from a serial loop.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <vector>

namespace sixfold {

/// Zeroed memory, to be released by std::free. Throws std::bad_alloc.
void* allocate_zeroed(std::size_t bytes);

/// For types whose zero is all zero bytes. Each page is first touched by the thread that fills it.
template <typename T>
struct ZeroedAllocator {
  using value_type = T;

  ZeroedAllocator() = default;
  template <typename U>
  explicit ZeroedAllocator(const ZeroedAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_zeroed(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t /*count*/) { std::free(memory); }
  void construct(T* /*already_zero*/) {}
  bool operator==(const ZeroedAllocator&) const = default;
};

/// Shrinking one and growing it again brings the old elements back.
template <typename T>
using ZeroedVector = std::vector<T, ZeroedAllocator<T>>;

}  // namespace sixfold
