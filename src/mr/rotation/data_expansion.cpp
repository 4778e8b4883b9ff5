#include <algorithm>
#include <cmath>

#include "expansion.hpp"

namespace sixfold::harmonics {
namespace {

/// Unique vectors that go through the recurrences together, and stay in the first-level cache.
constexpr std::size_t kBlockSize = 256;
/// Of the largest weight. Lesser ones could turn products denormal.
constexpr double kNegligibleWeight = 1e-7;
/// A reflection at the very limit may lie a rounding error beyond it.
constexpr double kEdge = 1 + 1e-5;

Eigen::Vector3d vector_of(const WeightedVector& vector) { return {vector.s[0], vector.s[1], vector.s[2]}; }

}  // namespace

/// Symmetry mates between the same two shells.
struct DataExpansion::Block {
  std::vector<double> cosines;
  std::vector<Quad> turn_real;  ///< exp(i·fold·φ).
  std::vector<Quad> turn_imaginary;
  std::vector<Quad> inner;  ///< The weights for the two shells.
  std::vector<Quad> outer;

  explicit Block(std::size_t size)
      : turn_real(quads_for(size)),
        turn_imaginary(quads_for(size)),
        inner(quads_for(size)),
        outer(quads_for(size)) {}

  void push(const Eigen::Vector3d& s, int fold, double weight, double outer_share) {
    const double across = s.head<2>().norm();
    const std::complex<double> azimuth = across > 0 ? std::complex(s.x(), s.y()) / across : 1;
    std::complex<double> turn = 1;
    for (int k = 0; k < fold; ++k) turn *= azimuth;
    const std::size_t quad = cosines.size() / kLanes;
    const std::size_t lane = cosines.size() % kLanes;
    // A rounding error in place of a zero would lead to denormal products.
    const auto tidy = [](double x) { return std::abs(x) < 1e-9 ? 0 : x; };
    cosines.push_back(tidy(s.z() / s.norm()));
    turn_real[quad][lane] = static_cast<float>(tidy(turn.real()));
    turn_imaginary[quad][lane] = static_cast<float>(tidy(turn.imag()));
    inner[quad][lane] = static_cast<float>(weight * (1 - outer_share));
    outer[quad][lane] = static_cast<float>(weight * outer_share);
  }
};

DataExpansion::DataExpansion(const ModelExpansion::Terms& model, std::span<const WeightedVector> vectors,
                             const SymmetryFrame& frame, ThreadPool& threads)
    : fold_(frame.fold), real_(frame.dihedral), row_(model.order() / 2 + 1), gaps_(model.shells() - 1) {
  std::vector<std::vector<const WeightedVector*>> members(gaps_.size());
  double largest = 0;
  for (const WeightedVector& vector : vectors) {
    const double place = vector_of(vector).norm() / model.spacing;
    if (!(place > 0 && place <= gaps_.size() * kEdge && std::isfinite(vector.weight))) continue;
    members[std::min(static_cast<std::size_t>(place), gaps_.size() - 1)].push_back(&vector);
    largest = std::max<double>(largest, std::abs(vector.weight));
  }
  scale_ = largest * frame.elements.size() / frame.cosets.size();

  std::vector<Eigen::Matrix3d> to_mates;
  to_mates.reserve(frame.cosets.size());
  for (const Rotation& coset : frame.cosets)
    to_mates.push_back((coset * frame.from_crystal).toRotationMatrix());
  threads.for_each(gaps_.size(), [&](std::size_t task) {
    const std::size_t index = gaps_.size() - 1 - task;
    std::vector<const WeightedVector*>& list = members[index];
    std::erase_if(list, [&](const WeightedVector* one) {
      return std::abs(one->weight) <= kNegligibleWeight * largest;
    });
    const int order = model.shell_orders[index + 1];
    Gap& gap = gaps_[index];
    gap.real.resize((order / fold_ + 1) * row_);
    if (!real_) gap.imaginary.resize(gap.real.size());
    for (std::size_t begin = 0; begin < list.size(); begin += kBlockSize) {
      const std::size_t size = std::min(kBlockSize, list.size() - begin);
      Block block(size * to_mates.size());
      for (const WeightedVector* vector : std::span(list).subspan(begin, size)) {
        const Eigen::Vector3d s = vector_of(*vector);
        for (const Eigen::Matrix3d& to_mate : to_mates) {
          block.push(to_mate * s, fold_, vector->weight / largest, s.norm() / model.spacing - index);
        }
      }
      add(block, model.legendre, order, gap);
    }
  });
}

void DataExpansion::add(const Block& block, const LegendreRecurrence& legendre, int order, Gap& gap) const {
  const std::size_t count = block.inner.size();
  LegendreProjector projector(legendre, block.cosines, fold_);
  std::vector<Quad> cosines(count, Quad{1, 1, 1, 1});  // Of mφ.
  std::vector<Quad> sines(count);
  std::vector<Quad> inner(count);
  std::vector<Quad> outer(count);
  const auto project = [&](const std::vector<Quad>& wave, LegendreProjector::Pair* sums) {
    for (std::size_t i = 0; i < count; ++i) {
      inner[i] = block.inner[i] * wave[i];
      outer[i] = block.outer[i] * wave[i];
    }
    projector.project(inner, outer, order, sums);
  };
  for (int m = 0; m <= order; m += fold_, projector.next_m()) {
    project(cosines, &gap.real[m / fold_ * row_]);
    if (!real_) project(sines, &gap.imaginary[m / fold_ * row_]);
    for (std::size_t i = 0; i < count; ++i) {
      const Quad cosine = cosines[i] * block.turn_real[i] - sines[i] * block.turn_imaginary[i];
      sines[i] = cosines[i] * block.turn_imaginary[i] + sines[i] * block.turn_real[i];
      cosines[i] = cosine;
    }
  }
}

std::complex<float> DataExpansion::at(int shell, int l, int m) const {
  const std::size_t place = m / fold_ * row_ + l / 2;
  const auto part = [&](const Gap& gap, int side) {
    return std::complex<float>(gap.real[place][side], real_ ? 0 : gap.imaginary[place][side]);
  };
  std::complex<float> sum;
  if (shell > 0) sum += part(gaps_[shell - 1], 1);
  if (shell < std::ssize(gaps_)) sum += part(gaps_[shell], 0);
  return sum;
}

}  // namespace sixfold::harmonics
