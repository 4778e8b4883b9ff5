// A stream that knows its card.
#pragma once

#include <utility>

#include "sixfold/compute/card.hpp"

namespace sixfold {

/// Virtual cards share a device, so only this can tell that a stream, or one of its FFT plans, is used while
/// another card is current.
class BoundStream final : public Stream {
 public:
  BoundStream(const Card& card, std::unique_ptr<Stream> stream) : card_(card), stream_(std::move(stream)) {}

  void upload(void* to, const void* from, std::size_t bytes) override { checked().upload(to, from, bytes); }
  void download(void* to, const void* from, std::size_t bytes) override {
    checked().download(to, from, bytes);
  }
  void clear(void* at, std::size_t bytes) override { checked().clear(at, bytes); }
  void wait() override { checked().wait(); }
  void write_fixed_sums(const kernels::Scene& scene, const kernels::Pose* poses, kernels::SymmetryMate* mates,
                        int count, bool with_b) override {
    checked().write_fixed_sums(scene, poses, mates, count, with_b);
  }
  void prepare_rotations(const kernels::Scene& scene, const kernels::TransformView& table,
                         const kernels::Rotations& work) override {
    checked().prepare_rotations(scene, table, work);
  }
  void rotate(const kernels::Rotations& work) override { checked().rotate(work); }
  void prepare_translations(const kernels::Scene& scene, const kernels::Translations& work) override {
    checked().prepare_translations(scene, work);
  }
  void translate(const kernels::Scene& scene, const kernels::Translations& work) override {
    checked().translate(scene, work);
  }
  void fit(const kernels::Scene& scene, const kernels::Fits& fits) override { checked().fit(scene, fits); }

 private:
  Stream& checked() const {
    card_.require_current();
    return *stream_;
  }

  const Card& card_;
  std::unique_ptr<Stream> stream_;
};

}  // namespace sixfold
