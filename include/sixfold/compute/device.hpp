// What a back end supplies: memory, and a queue that runs kernels over whole batches.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "sixfold/core/errors.hpp"
#include "sixfold/planner/plan.hpp"

namespace sixfold {

class ExactProducts;

namespace kernels {
struct Scene;
struct TransformView;
struct Pose;
struct SymmetryMate;
struct Rotations;
struct Translations;
struct MapGrid;
struct Fits;
}  // namespace kernels

/// A card ran out of memory or failed. Its work can move to another.
class CardFault : public ResourceError {
 public:
  using ResourceError::ResourceError;
};

/// Work runs in the order given, and may still be running when a call returns. It keeps its own FFT plans.
class Stream {
 public:
  virtual ~Stream() = default;

  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  /// Waits for all work before it.
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;
  virtual void clear(void* at, std::size_t bytes) = 0;
  virtual void wait() = 0;

  /// Fills the scene's background from poses in its first group. `images` is scratch.
  virtual void write_fixed_sums(const kernels::Scene& scene, const kernels::Pose* poses,
                                kernels::SymmetryMate* mates, int count, bool with_b) = 0;
  /// Fills the packed table, the vectors and the columns.
  virtual void prepare_rotations(const kernels::Scene& scene, const kernels::TransformView& table,
                                 const kernels::Rotations& work) = 0;
  /// Here and below, sums are cleared beforehand.
  virtual void rotate(const kernels::Rotations& work) = 0;
  /// Fills the targets.
  virtual void prepare_translations(const kernels::Scene& scene, const kernels::Translations& work) = 0;
  virtual void translate(const kernels::Scene& scene, const kernels::Translations& work) = 0;
  virtual void fit(const kernels::Scene& scene, const kernels::Fits& fits) = 0;
};

/// A CUDA device, or some of the CPU's threads. Failures throw CardFault.
class Device {
 public:
  virtual ~Device() = default;

  virtual std::string name() const = 0;
  virtual bool is_gpu() const = 0;
  /// Directs the calling thread's work to it. All calls below need this first.
  virtual void make_current() = 0;
  virtual CardDescription memory() = 0;
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  virtual std::unique_ptr<Stream> new_stream() = 0;
  /// For the exact transform, working in `memory`; null if the host's threads are to do it.
  virtual std::unique_ptr<ExactProducts> exact_products(void* memory, std::size_t bytes) const = 0;

  /// How many translation items it works on at once, given the floats that each needs beside its map.
  virtual int slots(const kernels::MapGrid& grid, std::size_t amplitude_floats) const = 0;
  /// The most that a plan for `slots` maps may ask as its work area.
  virtual std::size_t fft_work_bytes(const kernels::MapGrid& grid, int slots) const = 0;
  /// Roughly. It sets how often progress is reported, and time estimates; never a result.
  virtual double look_ups_per_second() const = 0;
};

}  // namespace sixfold
