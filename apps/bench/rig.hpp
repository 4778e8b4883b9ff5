// One engine on one card, and made-up problems to time it on.
#pragma once

#include <memory>

#include "bench.hpp"
#include "sixfold/compute/gpu_device.hpp"
#include "sixfold/model/body.hpp"
#include "sixfold/mr/rigid_body/likelihood_engine.hpp"
#include "yardsticks/staged_rotation.hpp"

namespace sixfold::bench {

class Rig {
 public:
  /// On the first GPU, unless --device or its absence says the CPU.
  explicit Rig(const Context& context, TableAccess access = TableAccess::Direct);

  bool is_gpu() const { return card_.device().is_gpu(); }
  ThreadPool& threads() const { return *threads_; }
  LikelihoodEngine& engine() { return likelihood_; }
  const Device& device() const { return card_.device(); }

 private:
  std::shared_ptr<ThreadPool> threads_;
  Card card_;
  CurrentCard current_;
  CardAllowance allowance_;
  Engine engine_;
  LikelihoodEngine likelihood_;
};

/// Carbon atoms at random in an ellipsoid of these half-axes, at a protein's density.
Body random_body(const gemmi::Vec3& half_axes);
BodyTable table_of(const Body& body, double d_min, ThreadPool& threads);

}  // namespace sixfold::bench
