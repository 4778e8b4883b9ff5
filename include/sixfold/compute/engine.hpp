// The card interface: score orientations, translate them, score shifts, and refine poses, in whole batches.
#pragma once

#include <functional>
#include <map>
#include <span>

#include "sixfold/compute/card.hpp"
#include "sixfold/mr/rigid_body/layout.hpp"

namespace sixfold {

/// One job's share of a card: its limit, and its copies of transforms and reflections.
class Room {
 public:
  Room(Card& card, Bytes limit) : card_(card), limit_(limit) {}

  Card& card() const { return card_; }
  Bytes limit() const { return limit_; }
  Bytes peak_bytes() const { return bytes_.peak(); }
  /// Transforms and reflection tables.
  int uploads() const { return uploads_; }
  std::unique_ptr<Buffer> allocate(std::size_t bytes);

  /// The card's copy of `values`, which `owner` keeps alive. It is made on the first call.
  const float* copy_of(const std::shared_ptr<const void>& owner, const void* values, std::size_t bytes,
                       Stream& stream);

 private:
  struct Copy {
    std::shared_ptr<const void> owner;
    std::unique_ptr<Buffer> buffer;
  };

  Card& card_;
  Bytes limit_;
  ByteCounter bytes_;
  std::mutex mutex_;
  std::map<const void*, Copy> copies_;
  std::atomic<int> uploads_ = 0;
};

/// Called after each round with the items that it did. Returning false ends the call, and leaves the results
/// of the remaining items untouched.
using RoundDone = std::function<bool(std::size_t items)>;

struct TranslationSearch {
  MapGrid grid{};
  int poses_per_item = 1;
  int peaks = 4;  ///< For each item and group.
};

/// A stream, and memory for one call at a time. It carries nothing from one call to the next.
/// Its card must be current for every call.
class Engine {
 public:
  /// `capacity` is the most that it may allocate.
  Engine(Room& room, Bytes capacity) : room_(room), capacity_(capacity) {}
  ~Engine();
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  Room& room() const { return room_; }
  Bytes capacity() const { return capacity_; }

  /// The rotation function of `model`'s body, rms and scattering fraction.
  void score_orientations(const LikelihoodTarget& target, const Pose& model,
                          std::span<const Quaternion> orientations, std::span<double> scores,
                          const RoundDone& done = {});
  /// `peaks` is indexed by [item][group][peak].
  void translate(const LikelihoodTarget& target, const TranslationSearch& search, std::span<const Pose> items,
                 std::span<TranslationPeakFound> peaks, const RoundDone& done = {});
  /// The LLG of `item`, in the first group, moved by each shift.
  std::vector<double> score_shifts(const LikelihoodTarget& target, std::span<const Pose> item,
                                   std::span<const Shift> shifts);
  /// All have the same number of poses.
  void fit(const LikelihoodTarget& target, const kernels::FitOptions& options, std::span<Fit> fits,
           const RoundDone& done = {});
  /// At least `bytes` of its memory, for use until the next call.
  void* memory(Bytes bytes);
  /// The next call allocates again.
  void free_memory() { memory_.reset(); }

 private:
  Stream& stream();
  std::size_t round_size(double look_ups_per_item, std::size_t batch, std::size_t busy,
                         std::size_t most) const;
  kernels::TransformView table_of(const BodyTable& body);
  template <typename Work>
  kernels::Scene begin_call(const LikelihoodTarget& target, std::span<const Pose> moving, Work& work);
  template <typename T>
  void upload(const T* to, std::span<const T> from);
  template <typename T>
  std::vector<T> download(const T* from, std::size_t count);

  Room& room_;
  Bytes capacity_;
  std::unique_ptr<Stream> stream_;
  std::unique_ptr<Buffer> memory_;
};

SceneShape shape_of(const LikelihoodTarget& target);
/// The shapes of calls on `count` items, for bytes_of_call.
kernels::Rotations rotation_shape(const SceneShape& scene, const kernels::PackedTable& packed,
                                  std::size_t count);
kernels::Translations translation_shape(const Device& device, const SceneShape& scene,
                                        const TranslationSearch& search, int groups, std::size_t count);
kernels::Translations shift_shape(int poses_per_item, std::size_t shifts);
kernels::Fits fit_shape(int poses_per_fit, std::size_t count);

/// In look-ups of the rotation function, for one item.
double translation_cost(const SceneShape& scene, const TranslationSearch& search, int groups);
double fit_cost(const SceneShape& scene, int poses_per_fit, int evaluations);

}  // namespace sixfold
