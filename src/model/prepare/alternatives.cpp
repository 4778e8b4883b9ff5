// An ensemble of separate files: homologues, each in its own frame and with its own numbers.
#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "../preparation.hpp"
#include "sixfold/model/point_grid.hpp"
#include "sixfold/model/search_model.hpp"

namespace sixfold {
namespace {

constexpr double kAgreement = 3;
/// With less of the first left than this, the members are too unlike to be trimmed to what they share.
constexpr double kLeastShareKept = 0.3;

std::vector<gemmi::Vec3> central_positions(const gemmi::Model& model) {
  std::vector<gemmi::Vec3> positions;
  for (const gemmi::Chain& chain : model.chains) {
    for (const gemmi::Residue& residue : chain.residues) positions.push_back(central_atom(residue).pos);
  }
  return positions;
}

/// Removes the residues near which fewer than a third of the other members have one. Returns how many the
/// first lost.
std::size_t trim_where_they_disagree(std::vector<gemmi::Model>& members) {
  std::vector<PointGrid> grids;
  grids.reserve(members.size());
  for (const gemmi::Model& member : members) grids.emplace_back(central_positions(member), kAgreement);
  const auto is_disputed = [&](const gemmi::Vec3& position) {
    const auto agreeing =
        std::ranges::count_if(grids, [&](const PointGrid& g) { return g.nearest(position).has_value(); });
    return 3 * (agreeing - 1) < std::ssize(grids) - 1;
  };
  const std::vector<gemmi::Vec3> first = central_positions(members[0]);
  const auto disputed = static_cast<std::size_t>(std::ranges::count_if(first, is_disputed));
  if (static_cast<double>(disputed) > (1 - kLeastShareKept) * static_cast<double>(first.size())) return 0;
  for (gemmi::Model& member : members)
    remove_residues(member,
                    [&](const gemmi::Residue& residue) { return is_disputed(central_atom(residue).pos); });
  return disputed;
}

}  // namespace

std::optional<PreparedModel> join_as_ensemble(std::span<const PreparedModel> models,
                                              std::vector<std::string>& notes) {
  const Body& first = models.front().body;
  gemmi::Structure structure = *first.atoms;
  std::vector<std::string> names{first.model};
  for (const PreparedModel& other : models.subspan(1)) {
    gemmi::Model member = other.body.atoms->models[0];
    if (!superpose_homologue(first.atoms->models[0], member)) {
      notes.push_back(fmt::format("{} does not superpose on {}", other.body.model, first.model));
      continue;
    }
    structure.models.push_back(std::move(member));
    names.push_back(other.body.model);
  }
  if (names.size() < 2) return models.size() > 2 ? join_as_ensemble(models.subspan(1), notes) : std::nullopt;
  const std::size_t trimmed = trim_where_they_disagree(structure.models);
  // A number finds its name, should a member be dropped after all.
  for (std::size_t n = 1; n < names.size(); ++n) structure.models[n].num = static_cast<int>(n);
  PreparedModel ensemble = models.front();
  ensemble.body = derive_body(first, std::move(structure));
  if (!ensemble.body.ensemble) return {};
  for (const gemmi::Model& member : std::span(ensemble.body.ensemble->models).subspan(1))
    ensemble.members.push_back(names[member.num]);
  ensemble.body.unpruned = first.unpruned ? first.unpruned : first.atoms;
  stand_for(ensemble.body, first.mass);
  notes.push_back(fmt::format(
      "{}: superposed with {} as an ensemble, {:.2f} Å rms from their mean; residues trimmed where they "
      "disagree: {}",
      first.model, fmt::join(ensemble.members, ", "), std::sqrt(ensemble.body.ensemble_variance), trimmed));
  return ensemble;
}

}  // namespace sixfold
