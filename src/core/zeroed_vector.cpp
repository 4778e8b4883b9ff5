#include "sixfold/core/zeroed_vector.hpp"

#include <algorithm>
#include <memory>
#include <new>

#include <sys/mman.h>

namespace sixfold {

void* allocate_zeroed(std::size_t bytes) {
  void* memory = std::calloc(std::max<std::size_t>(bytes, 1), 1);
  if (memory == nullptr) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  // With small pages, the faults take as long as the transform that fills them. It is only a hint.
  constexpr std::size_t kHugePage = std::size_t{2} << 20U;
  void* aligned = memory;
  if (std::align(kHugePage, kHugePage, aligned, bytes) != nullptr) {
    madvise(aligned, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
  return memory;
}

}  // namespace sixfold
