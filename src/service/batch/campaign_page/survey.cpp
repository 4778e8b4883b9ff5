#include "survey.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>

#include <gemmi/mmread_gz.hpp>
#include <gemmi/model.hpp>
#include <gemmi/mtz.hpp>

#include "sixfold/io/read_model.hpp"
#include "sixfold/maps/comparison.hpp"
#include "sixfold/report/blob_image.hpp"

namespace sixfold::campaign {
namespace {

/// Two crystals share a frame if their cells differ by less than this, and their coarse maps correlate.
constexpr double kMostCellChangeInSeries = 0.08;
constexpr double kLeastCorrelation = 0.5;
constexpr std::size_t kCoarseTerms = 600;
/// Beyond this the model is of another crystal form.
constexpr double kMostCellChange = 0.15;

/// The pictures are most of the page's size, so those far down the ranking have only one.
constexpr std::size_t kCrystalsFullyPictured = 200;
constexpr double kFinestPictured = 2;
constexpr ImageStyle kThumbnail{.format = ImageFormat::Jpeg, .width = 288, .quality = 70};

std::string stem_of(const Crystal& crystal, const char* unrefined) {
  return crystal.job->files.prefix.string() + (crystal.headline().refined_r_work ? "_refined" : unrefined);
}

gemmi::Structure stored_model(const Crystal& crystal) {
  return gemmi::read_structure_gz(stem_of(crystal, "_model") + ".cif");
}

struct StoredTerms {
  gemmi::UnitCell cell;
  const gemmi::SpaceGroup* group = nullptr;
  std::vector<MapTerm> terms;
};

StoredTerms stored_terms(const Crystal& crystal) {
  const gemmi::Mtz mtz = gemmi::read_mtz_file(stem_of(crystal, "") + ".mtz");
  StoredTerms stored{mtz.cell, mtz.spacegroup, std::vector<MapTerm>(mtz.nreflections)};
  const auto read = [&](const char* amplitude, const char* phase,
                        std::complex<float> MapTerm::* coefficient) {
    const gemmi::Mtz::Column& amplitudes = mtz.get_column_with_label(amplitude);
    const gemmi::Mtz::Column& phases = mtz.get_column_with_label(phase);
    for (int i = 0; i < mtz.nreflections; ++i) {
      if (amplitudes[i] > 0)
        stored.terms[i].*coefficient = std::polar(amplitudes[i], static_cast<float>(gemmi::rad(phases[i])));
    }
  };
  read("FWT", "PHWT", &MapTerm::weighted);
  read("DELFWT", "PHDELWT", &MapTerm::difference);
  for (std::size_t i = 0; i < stored.terms.size(); ++i)
    stored.terms[i].hkl = mtz.get_hkl(i * mtz.columns.size());
  return stored;
}

/// The very coarsest are left out: they are few and strong, and say little of the origin.
StoredTerms coarse_terms(const Crystal& crystal) {
  StoredTerms stored = stored_terms(crystal);
  std::vector<std::pair<double, std::size_t>> order;
  order.reserve(stored.terms.size());
  for (std::size_t i = 0; i < stored.terms.size(); ++i)
    order.emplace_back(stored.cell.calculate_1_d2(stored.terms[i].hkl), i);
  const std::size_t count = std::min(order.size(), kCoarseTerms);
  std::ranges::partial_sort(order, order.begin() + static_cast<std::ptrdiff_t>(count));
  const std::span kept = std::span(order).first(count).subspan(count / 6);
  std::ranges::sort(kept, {}, [](const auto& entry) { return entry.second; });
  std::vector<MapTerm> coarse;
  for (const auto& [fineness, i] : kept) coarse.push_back(stored.terms[i]);
  stored.terms = std::move(coarse);
  return stored;
}

/// The largest relative change, with its sign, among the edges and the faces' diagonals.
double linear_change(const gemmi::UnitCell& from, const gemmi::UnitCell& to) {
  double largest = 0;
  for (const gemmi::Vec3& step : std::initializer_list<gemmi::Vec3>{{1, 0, 0},
                                                                    {0, 1, 0},
                                                                    {0, 0, 1},
                                                                    {1, 1, 0},
                                                                    {1, -1, 0},
                                                                    {1, 0, 1},
                                                                    {1, 0, -1},
                                                                    {0, 1, 1},
                                                                    {0, 1, -1}}) {
    const double change = to.orth.mat.multiply(step).length() / from.orth.mat.multiply(step).length() - 1;
    if (std::fabs(change) > std::fabs(largest)) largest = change;
  }
  return largest;
}

std::optional<gemmi::UnitCell> cell_of_model(const std::filesystem::path& path) try {
  const ModelFile model = read_model(path);
  return model.space_group != nullptr ? std::optional(model.cell) : std::nullopt;
} catch (const InputError&) {
  return std::nullopt;
}

void measure_cell_changes(std::vector<Crystal>& crystals) {
  std::map<std::filesystem::path, std::optional<gemmi::UnitCell>> model_cells;
  for (Crystal& crystal : crystals) {
    if (!crystal.headline().cell) continue;
    const auto [model, is_new] = model_cells.try_emplace(crystal.job->files.model);
    if (is_new) model->second = cell_of_model(model->first);
    if (!model->second) continue;
    const gemmi::UnitCell cell(*crystal.headline().cell);
    if (const double change = linear_change(*model->second, cell); std::fabs(change) < kMostCellChange) {
      crystal.cell_change = change;
      crystal.volume_change = cell.volume / model->second->volume - 1;
    }
  }
}

/// Only solved crystals: the difference map of a wrong or partial model is full of strong blobs.
std::vector<Series> series_among(std::vector<Crystal>& crystals, ThreadPool& threads,
                                 const Monitor& monitor) {
  std::vector<StoredTerms> coarse(crystals.size());
  threads.for_each(crystals.size(), [&](std::size_t i) {
    monitor.check_cancelled();
    const Headline& headline = crystals[i].headline();
    if (headline.verdict == "solved" && headline.cell && headline.d_min && headline.r_work)
      coarse[i] = coarse_terms(crystals[i]);
  });
  std::vector<Series> all;
  for (std::size_t i = 0; i < crystals.size(); ++i) {
    const StoredTerms& own = coarse[i];
    if (own.group == nullptr) continue;
    auto series = std::ranges::find_if(all, [&](const Series& other) {
      return other.group == own.group &&
             std::fabs(linear_change(other.cell, own.cell)) < kMostCellChangeInSeries &&
             map_correlation(own.terms, coarse[other.members.front() - crystals.data()].terms) >
                 kLeastCorrelation;
    });
    if (series == all.end()) series = all.insert(series, {own.cell, own.group});
    series->members.push_back(&crystals[i]);
    crystals[i].is_ranked = true;
  }
  return all;
}

/// Counts crystals for the monitor, from any thread.
class Progress {
 public:
  Progress(const Monitor& monitor, const char* step, std::size_t total)
      : monitor_(monitor), step_(step), total_(total) {}

  void count_one() {
    monitor_.check_cancelled();
    const std::scoped_lock lock(mutex_);
    monitor_.progress(step_, static_cast<double>(done_++) / static_cast<double>(total_));
  }

 private:
  const Monitor& monitor_;
  const char* step_;
  std::size_t total_;
  std::size_t done_ = 0;
  std::mutex mutex_;
};

std::vector<std::vector<MapFeature>> excess_in(const Series& series, const gemmi::Structure& model,
                                               ThreadPool& threads, Progress& progress) {
  if (series.members.size() < kFewestCrystalsCompared) return {};
  CrystalSeries compared{model, series.cell, *series.group};
  for (const Crystal* crystal : series.members) compared.d_min.push_back(crystal->headline().d_min.value());
  compared.terms_of = [&](std::size_t i) {
    progress.count_one();
    return stored_terms(*series.members[i]).terms;
  };
  return find_excess_density(compared, threads);
}

void rank_crystals(std::vector<Crystal>& crystals) {
  std::ranges::stable_sort(crystals, std::greater(), [](const Crystal& crystal) {
    const std::vector<BlobSummary>& blobs = crystal.headline().blobs;
    return std::tuple(crystal.is_ranked, crystal.stands_out(), crystal.excess,
                      crystal.is_ranked && !blobs.empty() ? blobs.front().score : 0);
  });
}

/// Drops those that no crystal shows.
void rank_sites(Survey& survey) {
  std::vector<bool> is_shown(survey.sites.size());
  for (const Crystal& crystal : survey.crystals)
    for (const Sighting& sighting : crystal.sightings) is_shown[sighting.site] = true;
  std::vector<std::size_t> order;
  for (std::size_t i = 0; i < is_shown.size(); ++i)
    if (is_shown[i]) order.push_back(i);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) {
    const DensitySite& site = survey.sites[i];
    return std::tuple(site.standing_out > 0 ? site.excess : 0, site.usual_blob_score, site.with_blob);
  });
  std::vector<DensitySite> ranked;
  std::vector<std::size_t> places(is_shown.size());
  for (const std::size_t i : order) {
    places[i] = ranked.size();
    ranked.push_back(survey.sites[i]);
  }
  for (Crystal& crystal : survey.crystals)
    for (Sighting& sighting : crystal.sightings) sighting.site = places[sighting.site];
  survey.sites = std::move(ranked);
}

void draw_sightings(Crystal& crystal, std::size_t most, ThreadPool& threads) {
  if (crystal.sightings.empty()) return;
  const StoredTerms stored = stored_terms(crystal);
  const gemmi::Structure model = stored_model(crystal);
  const double d_min = std::max(crystal.headline().d_min.value(), kFinestPictured);
  const DensityMap map = make_difference_map(stored.cell, *stored.group, d_min, stored.terms, threads);
  for (Sighting& sighting : std::span(crystal.sightings).first(std::min(most, crystal.sightings.size())))
    sighting.image = blob_image({model, stored.cell, *stored.group, map}, sighting.position, kThumbnail);
}

}  // namespace

Survey survey_of(std::span<const BatchJob> jobs, ThreadPool& threads, const Monitor& monitor) {
  Survey survey;
  for (const BatchJob& job : jobs) survey.crystals.push_back({&job});
  measure_cell_changes(survey.crystals);
  Progress comparing(monitor, "comparing the crystals", jobs.size());
  for (const Series& series : series_among(survey.crystals, threads, monitor)) {
    const gemmi::Structure model = stored_model(*series.members.front());
    gather_sites(series, model, excess_in(series, model, threads, comparing), survey.sites, threads);
  }
  rank_crystals(survey.crystals);
  rank_sites(survey);
  Progress drawing(monitor, "drawing their blobs", jobs.size());
  threads.for_each(survey.crystals.size(), [&](std::size_t rank) {
    drawing.count_one();
    draw_sightings(survey.crystals[rank], rank < kCrystalsFullyPictured ? kMostSightings : 1, threads);
  });
  return survey;
}

}  // namespace sixfold::campaign
