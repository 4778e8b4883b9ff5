// Contacts between placed bodies: too close for a packing check, and close enough for an assembly.
#include <algorithm>
#include <cstdint>
#include <map>

#include "crystal_frame.hpp"

namespace sixfold {
namespace {

constexpr double kClashDistance = 3;
/// Trace atoms this near belong to residues that can touch.
constexpr double kContactDistance = 9;

/// The space within a given distance of a body's trace, as voxels a third of that distance wide.
class TraceMask {
 public:
  TraceMask(const Body& body, double distance) : trace_(body.trace), distance_(distance) {
    gemmi::Box<gemmi::Vec3> box;
    for (const gemmi::Vec3& point : trace_) {
      box.extend(point);
      radius_ = std::max(radius_, point.length());
    }
    box.add_margin(distance);
    const gemmi::Vec3 extent = box.get_size();
    voxel_ = std::max(distance / 3, std::cbrt(extent.x * extent.y * extent.z / kMostVoxels));
    corner_ = box.minimum;
    for (int axis = 0; axis < 3; ++axis) size_[axis] = static_cast<int>(extent.at(axis) / voxel_) + 1;
    bits_.resize(static_cast<std::size_t>(size_[0]) * size_[1] * size_[2] / 64 + 1);
    for (const gemmi::Vec3& point : trace_) mark((point - corner_) / voxel_);
    for (std::size_t first = 0; first < trace_.size(); first += kRun) bound_run(first);
  }

  /// Two bodies whose centres are further apart than this cannot meet.
  double range(const TraceMask& other) const { return radius_ + other.radius_ + distance_ + voxel_; }

  /// Calls `visit(index)` for each trace atom of `guest`, at `guest_pose`, that lies in this mask at `pose`.
  template <typename Visit>
  void for_covered(const gemmi::Transform& pose, const TraceMask& guest, const gemmi::Transform& guest_pose,
                   const Visit& visit) const {
    const gemmi::Mat33 back = pose.mat.transpose();
    const gemmi::Transform to_voxels = {
        back.multiply(guest_pose.mat).multiply_by_diagonal(gemmi::Vec3(1, 1, 1) / voxel_),
        (back.multiply(guest_pose.vec - pose.vec) - corner_) / voxel_};
    for (std::size_t run = 0; run < guest.runs_.size(); ++run) {
      if (!in_box(to_voxels.apply(guest.runs_[run].centre), guest.runs_[run].radius / voxel_)) continue;
      for (std::size_t n = run * kRun; n < std::min((run + 1) * kRun, guest.trace_.size()); ++n) {
        const gemmi::Vec3 place = to_voxels.apply(guest.trace_[n]);
        if (!in_box(place, 0)) continue;
        const std::size_t bit =
            index(static_cast<int>(place.x), static_cast<int>(place.y), static_cast<int>(place.z));
        if (((bits_[bit / 64] >> (bit % 64)) & 1U) != 0) visit(n);
      }
    }
  }

 private:
  static constexpr double kMostVoxels = 1e9;
  /// Consecutive trace atoms lie together, and are ruled out together.
  static constexpr std::size_t kRun = 12;

  struct Sphere {
    gemmi::Vec3 centre;
    double radius = 0;
  };

  std::size_t index(int x, int y, int z) const {
    return (static_cast<std::size_t>(z) * size_[1] + y) * size_[0] + x;
  }
  bool in_box(const gemmi::Vec3& place, double margin) const {
    return std::min({place.x, place.y, place.z}) >= -margin &&
           std::max({place.x - size_[0], place.y - size_[1], place.z - size_[2]}) < margin;
  }
  /// Marks the voxels whose centres are near enough.
  void mark(const gemmi::Vec3& place) {
    const double reach = distance_ / voxel_;
    const auto first = [](double middle, double half) {
      return static_cast<int>(std::lround(middle - half));
    };
    for (int z = first(place.z, reach); z + 0.5 < place.z + reach; ++z) {
      for (int y = first(place.y, reach); y + 0.5 < place.y + reach; ++y) {
        const double room = reach * reach - gemmi::sq(z + 0.5 - place.z) - gemmi::sq(y + 0.5 - place.y);
        const double half = std::sqrt(std::max(room, 0.0));
        for (int x = first(place.x, half); x + 0.5 < place.x + half; ++x) {
          bits_[index(x, y, z) / 64] |= std::uint64_t{1} << (index(x, y, z) % 64);
        }
      }
    }
  }
  void bound_run(std::size_t first) {
    const auto run = trace_.subspan(first, std::min(kRun, trace_.size() - first));
    Sphere& sphere = runs_.emplace_back();
    for (const gemmi::Vec3& point : run) sphere.centre += point / static_cast<double>(run.size());
    for (const gemmi::Vec3& point : run) sphere.radius = std::max(sphere.radius, point.dist(sphere.centre));
  }

  std::span<const gemmi::Vec3> trace_;
  double distance_;
  double radius_ = 0;
  double voxel_ = 1;
  gemmi::Vec3 corner_;
  std::array<int, 3> size_{};
  std::vector<std::uint64_t> bits_;
  std::vector<Sphere> runs_;
};

using MaskOfBody = std::map<const Body*, TraceMask>;

/// For each placement, how many contacts each of its mates makes with the settled ones.
using Contacts = std::vector<std::map<MateKey, int>>;

void add_contacts(const Placement& host, const Placement& guest, const MaskOfBody& masks,
                  const CrystalFrame& frame, std::map<MateKey, int>& contacts) {
  const TraceMask& host_mask = masks.at(host.body);
  const TraceMask& guest_mask = masks.at(guest.body);
  frame.for_mates_near(guest.to_crystal, host.to_crystal.vec, host_mask.range(guest_mask),
                       [&](const MateKey& key, const gemmi::Transform& mate) {
                         int count = 0;
                         host_mask.for_covered(host.to_crystal, guest_mask, mate,
                                               [&](std::size_t) { ++count; });
                         if (count > 0) contacts[key] += count;
                       });
}

/// The placement to settle next, and its mate. One that touches nothing goes as near to `centre` as it can.
std::pair<std::size_t, MateKey> next_to_settle(std::span<const Placement> placements,
                                               const std::vector<bool>& settled, const Contacts& contacts,
                                               const CrystalFrame& frame, const gemmi::Vec3& centre) {
  std::pair<std::size_t, MateKey> best(std::ranges::find(settled, false) - settled.begin(), MateKey{});
  int most = 0;
  for (std::size_t n = 0; n < placements.size(); ++n) {
    for (const auto& [key, count] : contacts[n]) {
      if (settled[n] || count <= most) continue;
      most = count;
      best = {n, key};
    }
  }
  if (most == 0) best.second = frame.nearest_mate(placements[best.first].to_crystal, centre);
  return best;
}

}  // namespace

struct PackingCheck::Masks {
  gemmi::UnitCell cell;
  MaskOfBody of_body;
};

PackingCheck::PackingCheck(std::span<const Body* const> bodies, const gemmi::UnitCell& cell) {
  auto masks = std::make_shared<Masks>();
  masks->cell = cell;
  for (const Body* body : bodies) masks->of_body.try_emplace(body, *body, kClashDistance);
  masks_ = std::move(masks);
}

double PackingCheck::clash_share(std::span<const Placement> placements, std::size_t index,
                                 const gemmi::SpaceGroup& group) const {
  const CrystalFrame frame(masks_->cell, group);
  const Placement& guest = placements[index];
  const TraceMask& guest_mask = masks_->of_body.at(guest.body);
  std::vector<char> clashes(guest.body->trace.size());
  for (const Placement& host : placements) {
    const TraceMask& mask = masks_->of_body.at(host.body);
    frame.for_mates_near(host.to_crystal, guest.to_crystal.vec, mask.range(guest_mask),
                         [&](const MateKey& key, const gemmi::Transform& mate) {
                           if (&host == &guest && key == MateKey{}) return;
                           mask.for_covered(mate, guest_mask, guest.to_crystal,
                                            [&](std::size_t n) { clashes[n] = 1; });
                         });
  }
  return static_cast<double>(std::ranges::count(clashes, 1)) / static_cast<double>(clashes.size());
}

void gather_around(std::span<Placement> placements, std::vector<bool> settled, const CrystalFrame& frame) {
  const auto unsettled = [&] { return std::ranges::count(settled, false) > 0; };
  MaskOfBody masks;
  Contacts contacts(placements.size());
  gemmi::Vec3 centre;
  int counted = 0;
  const auto take_in = [&](const Placement& host) {
    centre += (host.to_crystal.vec - centre) / ++counted;
    for (std::size_t n = 0; n < placements.size(); ++n) {
      if (settled[n]) continue;
      for (const Body* body : {host.body, placements[n].body})
        masks.try_emplace(body, *body, kContactDistance);
      add_contacts(host, placements[n], masks, frame, contacts[n]);
    }
  };
  for (std::size_t n = 0; n < placements.size(); ++n) {
    if (settled[n]) take_in(placements[n]);
  }
  while (unsettled()) {
    const auto [next, key] = next_to_settle(placements, settled, contacts, frame, centre);
    placements[next].to_crystal = frame.mate(placements[next].to_crystal, key);
    settled[next] = true;
    take_in(placements[next]);
  }
}

void gather_compactly(std::span<Placement> placements, std::size_t first_free, const gemmi::UnitCell& cell,
                      const gemmi::SpaceGroup& group) {
  std::vector<bool> settled(std::min(first_free, placements.size()), true);
  settled.resize(placements.size(), false);
  gather_around(placements, std::move(settled), CrystalFrame(cell, group));
}

}  // namespace sixfold
