// A vector whose new elements are left unset, so that threads can share the cost of first touching it.
#pragma once

#include <memory>
#include <vector>

namespace sixfold {

template <typename T>
struct RawAllocator : std::allocator<T> {
  RawAllocator() = default;
  template <typename Other>
  explicit RawAllocator(const RawAllocator<Other>& /*other*/) {}

  void construct(T* /*place*/) const {}
};

/// For numbers only.
template <typename T>
using RawVector = std::vector<T, RawAllocator<T>>;

}  // namespace sixfold
