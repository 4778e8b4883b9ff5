#include "sixfold/mr/rigid_body/orientations.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include <Eigen/Geometry>

#include "sixfold/mr/rigid_body/kernels/geometry.hpp"

namespace sixfold {
namespace {

/// A body-centred lattice of this edge covers space as closely as a cubic one of unit step, with 0.54 of the
/// points.
constexpr double kEdgePerStep = 1.55;
/// Half the side of a patch, as a Rodrigues vector: tan(π/8).
constexpr double kPatchReach = std::numbers::sqrt2 - 1;

float overlap(const Quaternion& a, const Quaternion& b) {
  return std::abs(a.w * b.w + a.x * b.x + a.y * b.y + a.z * b.z);
}

/// The 24 rotations of a cube. The orientations nearest to each form a truncated cube of Rodrigues vectors,
/// small enough that a lattice in it is nearly uniform.
std::vector<Quaternion> patch_centres() {
  std::vector<Quaternion> centres;
  for (int code = 0; code < 81; ++code) {
    const int v[4] = {code / 27 - 1, code / 9 % 3 - 1, code / 3 % 3 - 1, code % 3 - 1};
    const auto nonzero = std::ranges::count_if(v, [](int x) { return x != 0; });
    if (code <= 40 || nonzero == 3) continue;  // Codes below 40 are the negatives of those above.
    centres.push_back(kernels::normalised({static_cast<float>(v[0]), static_cast<float>(v[1]),
                                           static_cast<float>(v[2]), static_cast<float>(v[3])}));
  }
  return centres;
}

/// Calls `visit` for each cell of a cube, in Morton order.
template <typename Visit>
void for_each_cell(std::array<int, 3> low, int side, int end, const Visit& visit) {
  if (std::ranges::max(low) >= end) return;
  if (side == 1) return visit(low);
  const int half = side / 2;
  for (int octant = 0; octant < 8; ++octant) {
    for_each_cell({low[0] + octant % 2 * half, low[1] + octant / 2 % 2 * half, low[2] + octant / 4 * half},
                  half, end, visit);
  }
}

}  // namespace

Quaternion quaternion_of(const gemmi::Mat33& rotation) {
  const Eigen::Quaterniond q =
      Eigen::Quaterniond(Eigen::Map<const Eigen::Matrix<double, 3, 3, Eigen::RowMajor>>(&rotation.a[0][0]))
          .normalized();
  return {static_cast<float>(q.w()), static_cast<float>(q.x()), static_cast<float>(q.y()),
          static_cast<float>(q.z())};
}

gemmi::Mat33 rotation_of(const Quaternion& q) {
  gemmi::Mat33 rotation;
  Eigen::Map<Eigen::Matrix<double, 3, 3, Eigen::RowMajor>>(&rotation.a[0][0]) =
      Eigen::Quaterniond(q.w, q.x, q.y, q.z).normalized().toRotationMatrix();
  return rotation;
}

Quaternion random_orientation(Random& random) {
  const auto normal = [&] { return static_cast<float>(random.normal()); };
  return kernels::normalised({normal(), normal(), normal(), normal()});
}

std::vector<std::size_t> best_first(std::span<const double> scores, std::size_t count) {
  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  const auto better = [&](std::size_t a, std::size_t b) {
    return scores[a] != scores[b] ? scores[a] > scores[b] : a < b;
  };
  const auto end = order.begin() + static_cast<std::ptrdiff_t>(std::min(count, order.size()));
  std::nth_element(order.begin(), end, order.end(), better);
  order.erase(end, order.end());
  std::ranges::sort(order, better);
  return order;
}

PointGroup::PointGroup(std::vector<gemmi::Mat33> rotations) : rotations_(std::move(rotations)) {
  for (const gemmi::Mat33& rotation : rotations_) quaternions_.push_back(quaternion_of(rotation));
}

bool PointGroup::are_near(const Quaternion& first, const Quaternion& second, double angle_rad) const {
  const Quaternion between = kernels::product(first, {second.w, -second.x, -second.y, -second.z});
  const double half = angle_rad / 2;
  const auto least = static_cast<float>(1 - half * half / 2);
  return std::ranges::any_of(quaternions_, [&](const Quaternion& q) { return overlap(q, between) >= least; });
}

double PointGroup::grid_size(double step_rad) const {
  constexpr double kPointsPerCubicStep = 0.8;
  return kPointsPerCubicStep * 8 * std::numbers::pi * std::numbers::pi /
         (std::pow(step_rad, 3) * static_cast<double>(rotations_.size()));
}

std::vector<Quaternion> PointGroup::grid(double step_rad, ThreadPool& threads) const {
  // A Rodrigues vector is half the angle, near the centre; further out the lattice only gets closer.
  const int cells = static_cast<int>(std::ceil(4 * kPatchReach / (kEdgePerStep * step_rad)));
  const double edge = 2 * kPatchReach / cells;
  // Points just outside the unique part are kept, since they may be the nearest to its rim.
  const auto margin = static_cast<float>(edge / 4);
  const std::vector<Quaternion> centres = patch_centres();
  std::vector<std::vector<Quaternion>> patches(centres.size());
  threads.for_each(centres.size(), [&](std::size_t patch) {
    for_each_cell({0, 0, 0}, static_cast<int>(std::bit_ceil(static_cast<unsigned>(cells))), cells,
                  [&](std::array<int, 3> cell) {
                    for (const double offset : {0.25, 0.75}) {
                      const auto at = [&](int axis) {
                        return static_cast<float>((cell[axis] + offset) * edge - kPatchReach);
                      };
                      if (std::abs(at(0)) + std::abs(at(1)) + std::abs(at(2)) > 1 + edge / 2) continue;
                      const Quaternion q =
                          kernels::product(centres[patch], kernels::normalised({1, at(0), at(1), at(2)}));
                      const auto is_nearer = [&](const Quaternion& other) {
                        return overlap(other, q) > std::abs(q.w) + margin;
                      };
                      if (std::ranges::none_of(quaternions_, is_nearer)) patches[patch].push_back(q);
                    }
                  });
  });
  std::vector<Quaternion> all;
  for (const std::vector<Quaternion>& patch : patches) all.insert(all.end(), patch.begin(), patch.end());
  return all;
}

std::vector<std::size_t> PointGroup::distinct_best(std::span<const Quaternion> orientations,
                                                   std::span<const double> scores, std::size_t count,
                                                   double angle_rad) const {
  constexpr std::size_t kMostPointsOnAPeak = 40;
  std::vector<std::size_t> kept;
  for (const std::size_t i : best_first(scores, count * kMostPointsOnAPeak)) {
    if (kept.size() == count) break;
    const auto is_near = [&](std::size_t better) {
      return are_near(orientations[better], orientations[i], angle_rad);
    };
    if (std::ranges::none_of(kept, is_near)) kept.push_back(i);
  }
  return kept;
}

}  // namespace sixfold
