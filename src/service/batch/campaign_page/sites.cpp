// Groups the blobs and the excess density of a series by place.
#include "sixfold/maps/sites.hpp"

#include <algorithm>

#include "survey.hpp"

namespace sixfold::campaign {
namespace {

constexpr double kSiteRadius = 6;  ///< In Å. A weak ligand shows in pieces, which belong together.

/// A crystal stands out at a site if its excess there reaches this, and so many times the median crystal's
/// best.
constexpr double kLeastStandingOut = 100;
constexpr double kTimesTheMedian = 2.5;

/// A blob or an excess of one crystal.
struct Mark {
  gemmi::Fractional position;
  const std::string* nearest_residue;
  double score;
  const BlobSummary* blob;  ///< Null for an excess.
};

using Marks = std::vector<Mark>;

/// Every kind strongest first, and the excesses before the blobs.
Marks marks_of(const Crystal& crystal, std::span<const MapFeature> excess,
               const gemmi::UnitCell& series_cell) {
  Marks marks;
  for (const MapFeature& region : excess)
    marks.push_back(
        {series_cell.fractionalize(region.position), &region.nearest_residue, region.score, nullptr});
  const gemmi::UnitCell cell(crystal.headline().cell.value());
  for (const BlobSummary& blob : crystal.headline().blobs) {
    const auto [x, y, z] = blob.position;
    marks.push_back({cell.fractionalize({x, y, z}), &blob.nearest_residue, blob.score, &blob});
  }
  return marks;
}

class Centres {
 public:
  /// The strongest marks become centres, each unless it is near an earlier one.
  Centres(const Series& series, const std::vector<Marks>& marks)
      : cell_(series.cell), symmetry_(symmetry_transforms(series.group->operations())) {
    std::vector<const Mark*> strongest;
    for (const Marks& own : marks) {
      std::array<std::size_t, 2> counts{};
      for (const Mark& mark : own)
        if (counts[mark.blob != nullptr ? 1 : 0]++ < kMostSightings) strongest.push_back(&mark);
    }
    std::ranges::stable_sort(strongest, std::greater(), &Mark::score);
    for (const Mark* mark : strongest)
      if (!nearest_to(mark->position)) centres_.push_back(mark);
  }

  const std::vector<const Mark*>& list() const { return centres_; }

  std::optional<std::size_t> nearest_to(const gemmi::Fractional& position) const {
    std::optional<std::size_t> nearest;
    double least = kSiteRadius * kSiteRadius;
    for (const gemmi::FTransform& op : symmetry_) {
      const gemmi::Fractional copy = op.apply(position);
      for (std::size_t i = 0; i < centres_.size(); ++i) {
        const double distance_sq = shortest_offset(cell_, copy - centres_[i]->position).length_sq();
        if (distance_sq >= least) continue;
        least = distance_sq;
        nearest = i;
      }
    }
    return nearest;
  }

 private:
  const gemmi::UnitCell& cell_;
  std::vector<gemmi::FTransform> symmetry_;
  std::vector<const Mark*> centres_;
};

/// One for each site at which it has a mark, numbered from `first_site`. The greatest excess comes first.
std::vector<Sighting> sightings_of(const Crystal& crystal, const Marks& marks, const Centres& centres,
                                   std::size_t first_site) {
  const gemmi::UnitCell cell(crystal.headline().cell.value());
  std::vector<Sighting> sightings;
  for (const Mark& mark : marks) {
    const std::optional<std::size_t> centre = centres.nearest_to(mark.position);
    if (!centre) continue;
    auto sighting = std::ranges::find(sightings, first_site + *centre, &Sighting::site);
    if (sighting == sightings.end()) {
      sighting = sightings.insert(
          sighting, {first_site + *centre, cell.orthogonalize(mark.position), *mark.nearest_residue});
    }
    if (mark.blob == nullptr) sighting->excess += mark.score;
    if (sighting->blob == nullptr) sighting->blob = mark.blob;
  }
  std::ranges::stable_sort(sightings, std::greater(), &Sighting::excess);
  return sightings;
}

/// Of `count` values, of which those not given are zero and the rest no less.
double lower_median(std::vector<double> values, std::size_t count) {
  values.resize(count);
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

std::string residue_nearest_to(const gemmi::Position& position, const std::vector<Site>& atoms) {
  const auto nearest = std::ranges::min_element(atoms, {}, [&](const Site& one) {
    return std::pair(one.residue->is_water(), one.atom->pos.dist_sq(position));
  });
  return nearest == atoms.end() ? "" : residue_name(*nearest);
}

double least_excess_to_stand_out(const Series& series) {
  std::vector<double> best;
  best.reserve(series.members.size());
  for (const Crystal* crystal : series.members) best.push_back(crystal->excess.value_or(0));
  return std::max(kLeastStandingOut, kTimesTheMedian * lower_median(best, best.size()));
}

/// Keeps the sites where it stands out, or nearly does, and then those of its strongest blobs.
void keep_worth_a_look(std::vector<Sighting>& sightings, double threshold) {
  if (sightings.empty()) return;
  const std::size_t best_site = sightings.front().site;
  const auto is_unusual = [&](const Sighting& one) {
    return one.stands_out || (one.site == best_site && one.excess >= threshold / 2);
  };
  std::erase_if(sightings, [&](const Sighting& one) { return !is_unusual(one) && one.blob == nullptr; });
  std::ranges::stable_sort(sightings, std::greater(), [&](const Sighting& one) {
    return is_unusual(one) ? std::pair(1, one.excess) : std::pair(0, one.blob->score);
  });
  sightings.resize(std::min(sightings.size(), kMostSightings));
  for (Sighting& one : sightings) {
    if (is_unusual(one)) continue;
    one.position = {one.blob->position[0], one.blob->position[1], one.blob->position[2]};
    one.nearest_residue = one.blob->nearest_residue;
  }
}

}  // namespace

void gather_sites(const Series& series, const gemmi::Structure& model,
                  const std::vector<std::vector<MapFeature>>& excess, std::vector<DensitySite>& sites,
                  ThreadPool& threads) {
  std::vector<Marks> marks;
  marks.reserve(series.members.size());
  for (std::size_t i = 0; i < series.members.size(); ++i)
    marks.push_back(marks_of(*series.members[i], excess.empty() ? std::span<const MapFeature>() : excess[i],
                             series.cell));
  const Centres centres(series, marks);
  const std::size_t first_site = sites.size();
  const std::vector<Site> atoms = list_sites(model, series.cell);
  for (const Mark* centre : centres.list()) {
    const gemmi::Position position = series.cell.orthogonalize(centre->position);
    sites.push_back({position, residue_nearest_to(position, atoms), marks.size()});
  }

  threads.for_each(marks.size(), [&](std::size_t i) {
    Crystal& crystal = *series.members[i];
    crystal.sightings = sightings_of(crystal, marks[i], centres, first_site);
    if (!excess.empty()) crystal.excess = crystal.sightings.empty() ? 0 : crystal.sightings.front().excess;
  });
  const double threshold = least_excess_to_stand_out(series);
  std::vector<std::vector<double>> blob_scores(centres.list().size());
  for (Crystal* crystal : series.members) {
    for (Sighting& sighting : crystal->sightings) {
      DensitySite& site = sites[sighting.site];
      sighting.stands_out = sighting.excess >= threshold;
      site.standing_out += sighting.stands_out ? 1 : 0;
      if (sighting.blob != nullptr) blob_scores[sighting.site - first_site].push_back(sighting.blob->score);
      site.excess = std::max(site.excess, sighting.excess);
    }
    keep_worth_a_look(crystal->sightings, threshold);
  }
  for (std::size_t i = 0; i < blob_scores.size(); ++i) {
    sites[first_site + i].with_blob = blob_scores[i].size();
    sites[first_site + i].usual_blob_score = lower_median(blob_scores[i], marks.size());
  }
}

}  // namespace sixfold::campaign
