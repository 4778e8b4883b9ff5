#include "sixfold/model/burial.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sixfold/model/point_grid.hpp"

namespace sixfold {
namespace {

constexpr double kContactRadius = 10;
/// The main chain and CB lie this close to a CA. Past it, a changed residue's error grows by half for each Å.
constexpr double kMainChainReach = 2.4;
constexpr double kErrorGrowthOfASideChain = 0.5;
/// At four times the expected error an atom has all but vanished, and more would only widen its density.
constexpr double kMostErrorRatio = 4;

struct Surroundings {
  double contacts = 1;  ///< The trace atoms within reach, counted with a soft edge; the atom itself is one.
  double nearest_sq = kContactRadius * kContactRadius;
};

Surroundings surroundings_of(const PointGrid& trace, const gemmi::Vec3& position) {
  constexpr double kMeanWeightInABall = 0.4;
  Surroundings found;
  trace.for_neighbours(position, [&](std::size_t /*atom*/, double distance_sq) {
    found.contacts += (1 - distance_sq / gemmi::sq(kContactRadius)) / kMeanWeightInABall;
    found.nearest_sq = std::min(found.nearest_sq, distance_sq);
  });
  return found;
}

}  // namespace

void weight_by_burial(Body& body, ExpectedError expected) {
  const PointGrid trace(body.trace, kContactRadius);
  for (std::vector<Scatterer>& member : body.members) {
    std::vector<Surroundings> around(member.size());
    double mean_contacts = 0;
    for (std::size_t i = 0; i < member.size(); ++i) {
      around[i] = surroundings_of(trace, member[i].position);
      mean_contacts += around[i].contacts / static_cast<double>(member.size());
    }
    for (std::size_t i = 0; i < member.size(); ++i) {
      const double along_side_chain = std::max(std::sqrt(around[i].nearest_sq) - kMainChainReach, 0.0);
      const double ratio = mean_contacts / around[i].contacts *
                           (1 + kErrorGrowthOfASideChain * (1 - expected.identity) * along_side_chain);
      member[i].b += static_cast<float>(
          8 * gemmi::sq(std::numbers::pi * expected.rms * std::min(ratio, kMostErrorRatio)) / 3);
    }
  }
}

}  // namespace sixfold
