// What the finished jobs of a batch show when they are laid side by side.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <gemmi/unitcell.hpp>

#include "../ledger.hpp"
#include "sixfold/core/monitor.hpp"
#include "sixfold/maps/model_fit.hpp"

namespace sixfold::campaign {

/// What one crystal has at one site.
struct Sighting {
  std::size_t site = 0;
  gemmi::Position position;  ///< Beside the crystal's own model.
  std::string nearest_residue;
  double excess = 0;  ///< The density that the other crystals lack, summed, in standard deviations × Å³.
  bool stands_out = false;
  const BlobSummary* blob = nullptr;  ///< Its strongest here, if any.
  std::string image;                  ///< A JPEG, or empty.
};

struct Crystal {
  const BatchJob* job = nullptr;
  bool is_ranked = false;             ///< It is solved, and its maps were read.
  std::optional<double> excess;       ///< Its greatest at any site. None if too few share its frame.
  std::vector<Sighting> sightings;    ///< The few that are most worth a look.
  std::optional<double> cell_change;  ///< From the model's, as a fraction, as is the next.
  std::optional<double> volume_change;

  const Headline& headline() const { return job->outcome->headline; }
  bool stands_out() const { return !sightings.empty() && sightings.front().stands_out; }
};

struct DensitySite {
  gemmi::Position position;
  std::string nearest_residue;  ///< Never a water.
  std::size_t crystals = 0;     ///< That have its frame. The next two count among those.
  std::size_t with_blob = 0;
  std::size_t standing_out = 0;
  double excess = 0;            ///< The greatest.
  double usual_blob_score = 0;  ///< The median, with 0 for no blob.

  bool is_common() const { return crystals > 1 && usual_blob_score > 0; }
};

struct Survey {
  std::vector<Crystal> crystals;   ///< The ranked ones first, in order.
  std::vector<DensitySite> sites;  ///< Those where crystals stand out, and then the commonest.
};

constexpr std::size_t kMostSightings = 3;

/// Throws Cancelled, or std::runtime_error for a result that changes while it is read.
Survey survey_of(std::span<const BatchJob> jobs, ThreadPool& threads, const Monitor& monitor);

/// Crystals of one form, with one indexing and one origin.
struct Series {
  gemmi::UnitCell cell;  ///< That of the first.
  const gemmi::SpaceGroup* group = nullptr;
  std::vector<Crystal*> members;
};

/// Adds the sites of a series, named after `model`, and gives each member its sightings. `excess` has a list
/// for each, or is empty if they were not compared.
void gather_sites(const Series& series, const gemmi::Structure& model,
                  const std::vector<std::vector<MapFeature>>& excess, std::vector<DensitySite>& sites,
                  ThreadPool& threads);

}  // namespace sixfold::campaign
