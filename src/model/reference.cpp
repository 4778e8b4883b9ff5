// Finds the origin and the mates that put a solution on a reference structure. It goes by shape alone, since
// the reference may be a homologue, with other chains and numbers.
#include <algorithm>
#include <numeric>

#include "crystal_frame.hpp"
#include "preparation.hpp"
#include "sixfold/model/point_grid.hpp"

namespace sixfold {
namespace {

/// Trace atoms this close coincide. By chance, about a quarter of those inside a protein have such a partner.
constexpr double kNear = 2;
constexpr double kLeastShare = 0.45;
/// Origins and mates are chosen by about this many trace atoms of each body.
constexpr std::size_t kSamples = 64;
constexpr std::size_t kPolarCandidates = 6;
constexpr int kSlideRounds = 4;

std::size_t sample_stride(const Body& body) { return body.trace.size() / kSamples + 1; }

std::vector<gemmi::Vec3> trace_of_reference(const gemmi::Structure& reference) {
  if (reference.models.empty()) return {};
  gemmi::Model model = reference.models[0];
  remove_residues(model, [](const gemmi::Residue& residue) { return residue.is_water(); });
  for (gemmi::Chain& chain : model.chains) mend_entity_types(chain);
  std::vector<gemmi::Vec3> points;
  for_polymer_residues(model, [&](const gemmi::Residue& residue) { append_trace(residue, points); });
  if (!points.empty()) return points;
  for (const gemmi::CRA site : model.all()) points.push_back(site.atom->pos);
  return points;
}

/// A histogram over the cell of the vectors from the solution's atoms to the reference's.
class ShiftVotes {
 public:
  ShiftVotes(std::span<const Placement> placements, std::span<const gemmi::Vec3> reference,
             const gemmi::UnitCell& cell, const CrystalFrame& frame)
      : size_{bins_along(cell.a), bins_along(cell.b), bins_along(cell.c)},
        votes_(static_cast<std::size_t>(size_[0]) * size_[1] * size_[2]) {
    std::vector<gemmi::Vec3> targets;
    for (const gemmi::Vec3& point : reference) targets.push_back(in_bins(frame.fractional(point)));
    for (const Placement& placement : placements.first(std::min(placements.size(), kMostVoters))) {
      const std::vector<gemmi::Vec3>& trace = placement.body->trace;
      for (std::size_t n = 0; n < trace.size(); n += sample_stride(*placement.body)) {
        for (const gemmi::Transform& op : frame.operators()) {
          const gemmi::Vec3 back = in_bins(-frame.fractional(op.apply(placement.to_crystal.apply(trace[n]))));
          for (const gemmi::Vec3& target : targets) ++votes_[bin(target + back)];
        }
      }
    }
  }

  int size(int axis) const { return size_[axis]; }
  /// The votes in the eight bins around a fractional shift.
  int at(const gemmi::Vec3& shift) const {
    const gemmi::Vec3 low = in_bins(shift - gemmi::Vec3(0.5 / size_[0], 0.5 / size_[1], 0.5 / size_[2]));
    int sum = 0;
    for (int n = 0; n < 8; ++n) sum += votes_[bin(low + gemmi::Vec3(n & 1, (n >> 1) & 1, n >> 2))];
    return sum;
  }

 private:
  static constexpr std::size_t kMostVoters = 8;

  static int bins_along(double length) { return std::clamp(static_cast<int>(length / 1.5), 2, 160); }
  gemmi::Vec3 in_bins(const gemmi::Vec3& place) const {
    const gemmi::Fractional wrapped = gemmi::Fractional(place).wrap_to_unit();
    return {wrapped.x * size_[0], wrapped.y * size_[1], wrapped.z * size_[2]};
  }
  std::size_t bin(const gemmi::Vec3& place) const {
    const auto wrapped = [](double x, int size) {
      int whole = static_cast<int>(x);
      while (whole >= size) whole -= size;
      return static_cast<std::size_t>(whole);
    };
    return (wrapped(place.z, size_[2]) * size_[1] + wrapped(place.y, size_[1])) * size_[0] +
           wrapped(place.x, size_[0]);
  }

  std::array<int, 3> size_;
  std::vector<int> votes_;
};

/// The allowed shifts of a polar group that have the most votes, orthogonal.
std::vector<gemmi::Vec3> likely_polar_shifts(const ShiftVotes& votes, const CrystalFrame& frame) {
  std::vector<std::pair<int, gemmi::Vec3>> best;
  const auto consider = [&](const gemmi::Vec3& shift) {
    const int count = votes.at(shift);
    const auto place = std::ranges::find_if(best, [&](const auto& entry) { return entry.first < count; });
    best.emplace(place, count, shift);
    if (best.size() > 32 * kPolarCandidates) best.pop_back();
  };
  const AllowedOrigins& origins = frame.origins();
  if (origins.polar_directions.size() == 1) {
    const int steps = 2 * std::max({votes.size(0), votes.size(1), votes.size(2)});
    for (const gemmi::Vec3 origin : origins.shifts) {
      for (int n = 0; n < steps; ++n) consider(origin + gemmi::Vec3(origins.polar_directions[0]) * n / steps);
    }
  } else {
    for (int n = 0; n < votes.size(0) * votes.size(1) * votes.size(2); ++n) {
      const auto [row, x] = std::div(n, votes.size(0));
      const auto [z, y] = std::div(row, votes.size(1));
      consider({1.0 * x / votes.size(0), 1.0 * y / votes.size(1), 1.0 * z / votes.size(2)});
    }
  }
  std::vector<gemmi::Vec3> shifts;
  for (const auto& entry : best) {
    const gemmi::Vec3 shift = frame.orthogonal(entry.second);
    const auto is_close = [&](const gemmi::Vec3& known) {
      return frame.off_lattice(known - shift).length() < kNear;
    };
    if (shifts.size() < kPolarCandidates && std::ranges::none_of(shifts, is_close)) shifts.push_back(shift);
  }
  return shifts;
}

struct Overlap {
  std::size_t near = 0;
  double score = 0;
  gemmi::Vec3 pull;  ///< The sum of the vectors to the partners.

  Overlap& operator+=(const Overlap& other) {
    near += other.near;
    score += other.score;
    pull += other.pull;
    return *this;
  }
};

class Reference {
 public:
  Reference(std::span<const gemmi::Vec3> points, const CrystalFrame& frame)
      : points_(points), grid_(points, kNear), frame_(frame) {
    for (const gemmi::Vec3& point : points) centre_ += point / static_cast<double>(points.size());
    for (const gemmi::Vec3& point : points) radius_ = std::max(radius_, point.dist(centre_));
  }

  Overlap overlap(const Placement& placement, std::size_t stride) const {
    Overlap sum;
    for (std::size_t n = 0; n < placement.body->trace.size(); n += stride) {
      const gemmi::Vec3 point = placement.to_crystal.apply(placement.body->trace[n]);
      const std::optional<std::size_t> partner = grid_.nearest(point);
      if (!partner) continue;
      const gemmi::Vec3 pull = points_[*partner] - point;
      sum += {1, static_cast<double>(stride) * (1 - pull.length_sq() / (kNear * kNear)), pull};
    }
    return sum;
  }

  bool covers(const Placement& placement) const {
    const std::size_t possible = std::min(placement.body->trace.size(), points_.size());
    return static_cast<double>(overlap(placement, 1).near) >= kLeastShare * static_cast<double>(possible);
  }

  /// Shifts the origin, takes each body's best mate, and slides them all along the polar directions.
  Overlap fit(std::span<Placement> placements, const gemmi::Vec3& shift) const {
    for (Placement& placement : placements) {
      placement.to_crystal.vec += shift;
      placement = best_mate(placement);
    }
    for (int round = frame_.origins().polar_directions.empty() ? kSlideRounds : 0;; ++round) {
      Overlap sum;
      for (const Placement& placement : placements) sum += overlap(placement, 1);
      if (round == kSlideRounds || sum.near == 0) return sum;
      const gemmi::Vec3 slide = frame_.polar_part(sum.pull / static_cast<double>(sum.near));
      for (Placement& placement : placements) placement.to_crystal.vec += slide;
    }
  }

 private:
  Placement best_mate(const Placement& placement) const {
    Placement best = placement;
    double highest = 0;
    const Body& body = *placement.body;
    frame_.for_mates_near(placement.to_crystal, centre_, radius_ + body.spread.length() + kNear,
                          [&](const MateKey&, const gemmi::Transform& mate) {
                            const double score = overlap({&body, mate}, sample_stride(body)).score;
                            if (score <= highest) return;
                            highest = score;
                            best.to_crystal = mate;
                          });
    return best;
  }

  std::span<const gemmi::Vec3> points_;
  PointGrid grid_;
  const CrystalFrame& frame_;
  gemmi::Vec3 centre_;
  double radius_ = 0;
};

}  // namespace

std::optional<double> move_onto_reference(std::span<Placement> placements, const gemmi::Structure& reference,
                                          const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group) {
  const std::vector<gemmi::Vec3> points = trace_of_reference(reference);
  if (points.empty() || placements.empty()) return std::nullopt;
  const CrystalFrame frame(cell, group);
  std::vector<gemmi::Vec3> shifts;
  if (frame.origins().polar_directions.empty()) {
    for (const gemmi::Fractional& origin : frame.origins().shifts) shifts.push_back(frame.orthogonal(origin));
  } else {
    shifts = likely_polar_shifts(ShiftVotes(placements, points, cell, frame), frame);
  }

  const Reference target(points, frame);
  std::vector<Placement> best;
  double highest = 0;
  for (const gemmi::Vec3& shift : shifts) {
    std::vector<Placement> moved(placements.begin(), placements.end());
    const double score = target.fit(moved, shift).score;
    if (score <= highest) continue;
    highest = score;
    best = std::move(moved);
  }
  std::vector<bool> covered;
  covered.reserve(best.size());
  for (const Placement& placement : best) covered.push_back(target.covers(placement));
  if (std::ranges::count(covered, true) == 0) return std::nullopt;

  gather_around(best, covered, frame);
  std::ranges::copy(best, placements.begin());
  double near = 0;
  double total = 0;
  for (const Placement& placement : placements) {
    near += static_cast<double>(target.overlap(placement, 1).near);
    total += static_cast<double>(placement.body->trace.size());
  }
  return near / total;
}

}  // namespace sixfold
