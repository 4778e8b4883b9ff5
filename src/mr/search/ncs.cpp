#include "sixfold/mr/search/ncs.hpp"

#include <algorithm>

#include "sixfold/maps/sites.hpp"
#include "sixfold/mr/rigid_body/poses.hpp"
#include "sixfold/mr/rotation/fast_rotation.hpp"

namespace sixfold {
namespace {

/// Copies differ from each other, and from exact symmetry, by too much for finer data to help.
constexpr double kSelfRotationResolution = 3.5;
constexpr std::size_t kMostSelfRotationPeaks = 100;
constexpr double kLeastSelfRotationZ = 3;
constexpr double kLeastShareOfTheHighest = 0.5;

/// Distances between centres, over the sum of the rms radii. Two balls touch at 1.3.
constexpr double kFarthestContact = 1.8;
constexpr double kOnTopOfEachOther = 0.5;
/// With more copies, only the latest lend their contacts, so that the proposals do not grow as the square.
constexpr std::size_t kMostLendingContacts = 12;

/// The symmetry mates of placements, wherever they are wanted.
class NearbyMates {
 public:
  NearbyMates(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group) : cell_(cell) {
    for (const gemmi::FTransform& op : symmetry_transforms(group.operations()))
      operators_.push_back(cell.orth.combine(op).combine(cell.frac));
  }

  /// Those whose centre is within `reach` times the sum of the rms radii from that of `near`.
  std::vector<gemmi::Transform> mates_of(const Placement& copy, const Placement& near, double reach) const {
    const double distance = reach * (copy.body->spread.length() + near.body->spread.length());
    std::vector<gemmi::Transform> mates;
    for (const gemmi::Transform& op : operators_) {
      const gemmi::Transform mate = op.combine(copy.to_crystal);
      const gemmi::Vec3 nearest =
          gemmi::Fractional(cell_.frac.mat.multiply(mate.vec - near.to_crystal.vec)).wrap_to_zero();
      for (int n = 0; n < 27; ++n) {
        const std::array<int, 3> cells{n / 9 - 1, n / 3 % 3 - 1, n % 3 - 1};
        const gemmi::Vec3 apart =
            cell_.orth.mat.multiply(nearest + gemmi::Vec3(cells[0], cells[1], cells[2]));
        if (apart.length_sq() < distance * distance) mates.push_back({mate.mat, near.to_crystal.vec + apart});
      }
    }
    return mates;
  }

 private:
  const gemmi::UnitCell& cell_;
  std::vector<gemmi::Transform> operators_;
};

/// Where a neighbour lies, in the frame of the body that it touches.
struct NcsContact {
  const Body* host;
  gemmi::Transform neighbour;
};

std::vector<NcsContact> contacts_with(const Body& body, std::span<const Placement> placed,
                                      const NearbyMates& nearby) {
  constexpr double kSameWithin = 1;  // Å
  const double lever = body.spread.length();
  std::vector<NcsContact> contacts;
  for (const Placement& host : placed.last(std::min(placed.size(), kMostLendingContacts))) {
    for (const Placement& other : placed) {
      if (other.body != &body) continue;
      for (const gemmi::Transform& mate : nearby.mates_of(other, host, kFarthestContact)) {
        const NcsContact contact{host.body, host.to_crystal.inverse().combine(mate)};
        const auto is_same = [&](const NcsContact& known) {
          return known.host == contact.host &&
                 known.neighbour.vec.approx(contact.neighbour.vec, kSameWithin) &&
                 known.neighbour.mat.approx(contact.neighbour.mat, kSameWithin / lever);
        };
        if (std::ranges::none_of(contacts, is_same)) contacts.push_back(contact);
      }
    }
  }
  return contacts;
}

}  // namespace

std::vector<Quaternion> self_rotation_peaks(const Crystal& crystal, double rms_radius, ThreadPool& threads) {
  const ResolutionCut limit = crystal.limit_reaching(kSelfRotationResolution);
  const std::vector<WeightedVector> vectors = patterson_weights(crystal, {.rms = 0}, limit);
  const PointGroup& point_group = crystal.point_group();
  const ModelExpansion expansion(vectors, point_group.rotations(), rms_radius, limit.d_min, threads);
  const FastRotationFunction function(expansion, vectors, point_group.rotations(), threads);
  std::vector<Quaternion> peaks;
  double least = kLeastSelfRotationZ * function.rms();
  for (const FastRotationPeak& peak : function.peaks(kMostSelfRotationPeaks, threads)) {
    const double height = peak.score - function.mean();
    if (height < least || point_group.are_near(peak.rotation, {}, limit.d_min / rms_radius)) continue;
    least = std::max(least, kLeastShareOfTheHighest * height);
    peaks.push_back(peak.rotation);
  }
  return peaks;
}

std::vector<Pose> poses_by_ncs(const Crystal& crystal, const Bodies& bodies, int group,
                               std::span<const Pose> placed, const Pose& next) {
  const NearbyMates nearby(crystal.cell(), *crystal.groups()[group]);
  std::vector<Placement> placements;
  for (const Pose& pose : placed) placements.push_back(placement_of(pose, bodies, crystal.cell()));
  std::vector<Pose> poses;
  for (const NcsContact& contact : contacts_with(bodies[next.body], placements, nearby)) {
    for (const Placement& host : placements) {
      if (host.body != contact.host) continue;
      const Placement proposed{&bodies[next.body], host.to_crystal.combine(contact.neighbour)};
      const auto is_in_the_way = [&](const Placement& copy) {
        return !nearby.mates_of(copy, proposed, kOnTopOfEachOther).empty();
      };
      if (std::ranges::any_of(placements, is_in_the_way)) continue;
      const Pose where = pose_of(next.body, proposed.to_crystal, crystal.cell());
      Pose& pose = poses.emplace_back(next);
      pose.rotation = where.rotation;
      std::ranges::copy(where.centre, pose.centre);
    }
  }
  return poses;
}

}  // namespace sixfold
