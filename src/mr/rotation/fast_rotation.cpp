#include "sixfold/mr/rotation/fast_rotation.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "euler_grid.hpp"

namespace sixfold {
namespace {

using harmonics::EulerGrid;
using harmonics::Rotation;

/// In grid steps. The shortest wave in the function is two.
constexpr double kLeastSeparation = 1.5;
constexpr int kMostClimbs = 8;

struct Peak {
  Rotation rotation;
  double value = 0;
};

Rotation turned(const Rotation& rotation, const Eigen::Vector3d& angles) {
  return rotation * Rotation(1, angles.x() / 2, angles.y() / 2, angles.z() / 2).normalized();
}

/// Climbs by parabolas about the body's own axes, which are the peak's principal axes and have no poles.
Peak climb(const EulerGrid& grid, const EulerGrid::Point& start) {
  const double probe = grid.step() / 2;
  Peak peak{grid.rotation_at(start), start.value};
  for (int climbs = 0; climbs < kMostClimbs; ++climbs) {
    Eigen::Vector3d move;
    for (int axis = 0; axis < 3; ++axis) {
      const double ahead = grid.interpolate(turned(peak.rotation, probe * Eigen::Vector3d::Unit(axis)));
      const double behind = grid.interpolate(turned(peak.rotation, -probe * Eigen::Vector3d::Unit(axis)));
      const double bend = std::max(2 * peak.value - ahead - behind, std::abs(ahead - behind) / 4);
      move[axis] = bend > 0 ? probe * (ahead - behind) / (2 * bend) : 0;
    }
    const Rotation next = turned(peak.rotation, move);
    const double value = grid.interpolate(next);
    if (value <= peak.value) break;
    peak = {next, value};
    if (move.norm() < probe / 2) break;
  }
  return peak;
}

/// The orientations taken so far and their symmetry mates, in cells by |x| and |y| of the quaternion.
class TakenOrientations {
 public:
  TakenOrientations(const std::vector<Rotation>& group, double separation)
      : group_(group),
        least_cosine_(std::cos(separation / 2)),
        side_(std::max(1, static_cast<int>(2 / separation))),
        cells_(static_cast<std::size_t>(side_ + 3) * (side_ + 3)) {}

  /// False if it is too near one that is taken.
  bool take(const Rotation& rotation) {
    const auto is_near = [&](const Rotation& known) { return std::abs(known.dot(rotation)) > least_cosine_; };
    for (int n = 0; n < 9; ++n) {
      if (std::ranges::any_of(cells_[cell(rotation) + (n / 3 - 1) * (side_ + 3) + n % 3 - 1], is_near))
        return false;
    }
    for (const Rotation& element : group_) {
      const Rotation mate = element * rotation;
      cells_[cell(mate)].push_back(mate);
    }
    return true;
  }

 private:
  int cell(const Rotation& q) const {
    return (static_cast<int>(std::abs(q.x()) * side_) + 1) * (side_ + 3) +
           static_cast<int>(std::abs(q.y()) * side_) + 1;
  }

  const std::vector<Rotation>& group_;
  double least_cosine_;
  int side_;
  std::vector<std::vector<Rotation>> cells_;
};

/// The `count` highest grid maxima. Most of the grid lies below a floor, which is lowered only if need be.
std::vector<EulerGrid::Point> highest_maxima(const EulerGrid& grid, std::size_t count, ThreadPool& threads) {
  std::vector<EulerGrid::Point> points;
  for (const double floor : {2.0, 1.0, -std::numeric_limits<double>::infinity()}) {
    points = grid.local_maxima(static_cast<float>(floor * grid.rms()), threads);
    if (points.size() >= count) break;
  }
  std::ranges::stable_sort(points, std::greater(), &EulerGrid::Point::value);
  points.resize(std::min(points.size(), count));
  return points;
}

std::vector<Peak> distinct_peaks(const EulerGrid& grid, const std::vector<EulerGrid::Point>& starts,
                                 const std::vector<Rotation>& group, ThreadPool& threads) {
  std::vector<Peak> peaks(starts.size());
  threads.for_ranges(starts.size(), 32, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) peaks[i] = climb(grid, starts[i]);
  });
  std::ranges::stable_sort(peaks, std::greater(), &Peak::value);
  TakenOrientations taken(group, kLeastSeparation * grid.step());
  std::vector<Peak> distinct;
  for (const Peak& peak : peaks) {
    if (taken.take(peak.rotation)) distinct.push_back(peak);
  }
  return distinct;
}

}  // namespace

struct FastRotationFunction::State {
  harmonics::SymmetryFrame frame;
  double scale;
  EulerGrid grid;

  float score(double value) const { return static_cast<float>((value + grid.mean()) * scale); }
};

FastRotationFunction::FastRotationFunction(const ModelExpansion& model,
                                           std::span<const WeightedVector> vectors,
                                           std::span<const gemmi::Mat33> point_group, ThreadPool& threads) {
  const harmonics::SymmetryFrame frame(point_group);
  const harmonics::DataExpansion data(model.terms(), vectors, frame, threads);
  state_ =
      std::make_shared<State>(State{frame, data.scale(), EulerGrid(model.terms(), data, frame, threads)});
}

double FastRotationFunction::mean() const { return state_->grid.mean() * state_->scale; }

double FastRotationFunction::rms() const { return state_->grid.rms() * state_->scale; }

std::vector<FastRotationPeak> FastRotationFunction::peaks(std::size_t count, ThreadPool& threads) const {
  const auto& [frame, scale, grid] = *state_;
  if (!(rms() > 0)) return {};
  count = std::min<std::size_t>(count, std::numeric_limits<int>::max());
  // Climbing reorders the maxima, and a peak shows once for each coset and many times near a pole.
  std::vector<Peak> found;
  for (std::size_t wanted = (count * 3 / 2 + 50) * frame.cosets.size();; wanted *= 2) {
    const std::vector<EulerGrid::Point> starts = highest_maxima(grid, wanted, threads);
    found = distinct_peaks(grid, starts, frame.elements, threads);
    if (found.size() >= count || starts.size() < wanted) break;
  }
  std::vector<FastRotationPeak> result(std::min(count, found.size()));
  for (std::size_t i = 0; i < result.size(); ++i) {
    const Eigen::Quaternionf q =
        (frame.from_crystal.conjugate() * found[i].rotation).normalized().cast<float>();
    result[i] = {{q.w(), q.x(), q.y(), q.z()}, state_->score(found[i].value)};
  }
  return result;
}

std::vector<float> FastRotationFunction::evaluate(std::span<const kernels::Quaternion> rotations,
                                                  ThreadPool& threads) const {
  std::vector<float> scores(rotations.size());
  threads.for_ranges(rotations.size(), 1024, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const kernels::Quaternion& q = rotations[i];
      scores[i] =
          state_->score(state_->grid.interpolate(state_->frame.from_crystal * Rotation(q.w, q.x, q.y, q.z)));
    }
  });
  return scores;
}

}  // namespace sixfold
