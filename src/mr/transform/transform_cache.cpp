#include "sixfold/mr/transform/transform_cache.hpp"

#include <algorithm>
#include <bit>

#include "sixfold/core/random.hpp"
#include "sixfold/model/body.hpp"

namespace sixfold {
namespace {

constexpr std::size_t kMostBytes = 500'000'000;
constexpr std::size_t kMostEntries = 48;

std::array<std::uint64_t, 2> fingerprint(const Body& body, const TransformGrid& grid,
                                         TransformMethod method) {
  std::array<std::uint64_t, 2> key{1, 2};
  const auto mix = [&](std::initializer_list<double> values) {
    for (const double value : values) {
      for (std::uint64_t& half : key) half = Random(half, std::bit_cast<std::uint64_t>(value)).bits();
    }
  };
  mix({grid.box[0], grid.box[1], grid.box[2], grid.d_min, static_cast<double>(method.kind),
       static_cast<double>(method.moduli), body.ensemble_variance});
  for (const std::vector<Scatterer>& member : body.members) {
    mix({static_cast<double>(member.size())});
    for (const Scatterer& atom : member) {
      mix({atom.position.x, atom.position.y, atom.position.z, static_cast<double>(atom.element),
           atom.occupancy, atom.b});
    }
  }
  return key;
}

}  // namespace

TransformCache::Shared TransformCache::get(const Body& body, const TransformGrid& grid,
                                           TransformMethod method,
                                           const std::function<MolecularTransform()>& compute) {
  const Key key = fingerprint(body, grid, method);
  std::unique_lock lock(mutex_);
  if (const auto known = std::ranges::find(entries_, key, &Entry::key); known != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, known);
    const std::shared_future<Shared> transform = known->transform;
    lock.unlock();
    try {
      return transform.get();
    } catch (const std::exception&) {
      // Another job's failure, or its cancellation, is not this one's.
      return std::make_shared<const MolecularTransform>(compute());
    }
  }

  std::promise<Shared> promise;
  entries_.push_front({key, bytes_of(grid), promise.get_future().share()});
  std::size_t bytes = 0;
  std::size_t count = 0;
  entries_.remove_if([&](const Entry& entry) {
    // One that is too large to keep must not drive the others out.
    if (bytes + entry.bytes > kMostBytes || count == kMostEntries) return true;
    bytes += entry.bytes;
    ++count;
    return false;
  });
  lock.unlock();
  try {
    Shared transform = std::make_shared<const MolecularTransform>(compute());
    promise.set_value(transform);
    return transform;
  } catch (...) {
    promise.set_exception(std::current_exception());
    lock.lock();
    entries_.remove_if([&](const Entry& entry) { return entry.key == key; });
    throw;
  }
}

}  // namespace sixfold
