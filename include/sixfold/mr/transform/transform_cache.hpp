// Molecular transforms, kept between the jobs of a process.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <future>
#include <list>
#include <memory>
#include <mutex>

#include "sixfold/mr/transform/transform.hpp"

namespace sixfold {

class TransformCache {
 public:
  using Shared = std::shared_ptr<const MolecularTransform>;

  /// Calls `compute` unless the same atoms, grid and method have been seen. Jobs that ask together share one
  /// call.
  Shared get(const Body& body, const TransformGrid& grid, TransformMethod method,
             const std::function<MolecularTransform()>& compute);

 private:
  using Key = std::array<std::uint64_t, 2>;
  struct Entry {
    Key key;
    std::size_t bytes;
    std::shared_future<Shared> transform;
  };

  std::mutex mutex_;
  std::list<Entry> entries_;  ///< The most recently used first.
};

}  // namespace sixfold
