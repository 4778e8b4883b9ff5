// Whether a model of several chains has them arranged as the crystal does.
#include <cmath>

#include "../search/effort.hpp"
#include "sixfold/mr/verdict/gather.hpp"

namespace sixfold {
namespace {

/// Nothing if the top peak is where the pose already lies.
std::optional<Pose> at_top_peak(const Scorer& scorer, Pose pose, std::span<const Pose> others, int group) {
  constexpr double kSamePlace = 3;
  const Crystal& crystal = scorer.crystal();
  const ResolutionCut limit = crystal.search_limit(others, {&pose, 1}, kQuick.llg_wanted);
  const TranslationPeakFound peak =
      scorer.scheduler()
          .translate(scorer.target(crystal.target(limit), group, others, {&pose, 1}),
                     {crystal.map_grid(true, limit), 1, 1}, {&pose, 1})
          .front();
  const gemmi::Fractional shift(peak.shift.by[0], peak.shift.by[1], peak.shift.by[2]);
  if (!peak.found() || crystal.cell().orthogonalize_difference(shift.wrap_to_zero()).length() < kSamePlace)
    return {};
  for (int axis = 0; axis < 3; ++axis) pose.centre[axis] += peak.shift.by[axis];
  return pose;
}

double llg_from_moving(const Scorer& scorer, const Solution& solution, std::size_t copy, std::size_t part) {
  Solution rest = solution;
  std::vector<Pose>& parts = rest.copies[copy].parts;
  parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(part));
  const std::optional<Pose> moved =
      at_top_peak(scorer, solution.copies[copy].parts[part], rest.poses(), solution.group);
  if (!moved) return 0;
  std::array<Solution, 2> both{solution, solution};
  both[1].copies[copy].parts[part] = *moved;
  const LikelihoodTarget all = scorer.crystal().full_target(ReflectionChoice::All);
  scorer.refine(both, all, Scorer::fit_options(all.limit, 14));
  return both[1].llg - both[0].llg;
}

}  // namespace

std::optional<std::string> find_misplaced_chain(const Scorer& scorer, const Solution& solution) {
  std::optional<std::string> found;
  double most = 0;
  for (std::size_t i = 0; i < solution.copies.size(); ++i) {
    const Pose& whole = solution.copies[i].pose;
    // Every copy of a model has the same arrangement, so the first speaks for all.
    const auto is_of_this_model = [&](const ModelCopy& copy) { return copy.pose.body == whole.body; };
    if (!scorer.bodies().has_several_chains(whole.body) ||
        std::ranges::any_of(std::span(solution.copies).first(i), is_of_this_model))
      continue;
    Solution split = solution;
    std::vector<Pose>& parts = split.copies[i].parts;
    if (parts.empty()) parts = scorer.parts_of(whole);
    if (split.poses().size() + scorer.fixed().size() > kMostPosesPerFit) continue;
    for (std::size_t part = 0; part < parts.size(); ++part) {
      if (parts[part].scattering_fraction < kShareOfALargeChain * whole.scattering_fraction) continue;
      const double llg = llg_from_moving(scorer, split, i, part);
      if (llg < std::max(most, llg_to_believe(chance_llg(scorer, parts[part].body, 1)))) continue;
      most = llg;
      found = scorer.bodies()[parts[part].body].part;
    }
  }
  return found;
}

}  // namespace sixfold
