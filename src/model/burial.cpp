#include "sixfold/model/burial.hpp"

#include <algorithm>
#include <numbers>

#include "point_grid.hpp"

namespace sixfold {
namespace {

constexpr double kContactRadius = 10;
/// At four times the expected error an atom has all but vanished, and more would only widen its density.
constexpr double kMostErrorRatio = 4;

/// The trace atoms within reach, counted with a soft edge; the atom itself is one.
double count_contacts(const PointGrid& trace, const gemmi::Vec3& position) {
  constexpr double kMeanWeightInABall = 0.4;
  double count = 1;
  trace.for_neighbours(position, [&](std::size_t /*atom*/, double distance_sq) {
    count += (1 - distance_sq / gemmi::sq(kContactRadius)) / kMeanWeightInABall;
  });
  return count;
}

}  // namespace

void weight_by_burial(Body& body, double rms) {
  const PointGrid trace(body.trace, kContactRadius);
  for (std::vector<Scatterer>& member : body.members) {
    std::vector<double> contacts(member.size());
    double mean = 0;
    for (std::size_t i = 0; i < member.size(); ++i) {
      contacts[i] = count_contacts(trace, member[i].position);
      mean += contacts[i] / static_cast<double>(member.size());
    }
    for (std::size_t i = 0; i < member.size(); ++i) {
      const double error = rms * std::min(mean / contacts[i], kMostErrorRatio);
      member[i].b += static_cast<float>(8 * gemmi::sq(std::numbers::pi * error) / 3);
    }
  }
}

}  // namespace sixfold
