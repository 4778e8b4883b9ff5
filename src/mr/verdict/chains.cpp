// Whether a model of several chains has them arranged as the crystal does.
#include <algorithm>

#include "sixfold/mr/rigid_body/fits.hpp"
#include "sixfold/mr/rigid_body/poses.hpp"
#include "sixfold/mr/verdict/gather.hpp"
#include "sixfold/mr/verdict/thresholds.hpp"

namespace sixfold {
namespace {

bool is_large(const Pose& part, const Pose& whole) {
  return part.scattering_fraction >= threshold::kLargeChain * whole.scattering_fraction;
}

/// Nothing if the top peak is where the pose already lies.
std::optional<Pose> at_top_peak(const Scorer& scorer, Pose pose, std::span<const Pose> others, int group) {
  constexpr double kSamePlace = 3;
  const Crystal& crystal = scorer.crystal();
  const ResolutionCut limit = crystal.search_limit(others, {&pose, 1}, kAmpleLlg);
  const TranslationPeakFound peak =
      LikelihoodCalls(scorer.scheduler())
          .translate(scorer.target(crystal.target(limit), group, others, {&pose, 1}),
                     {crystal.map_grid(true, limit), 1, 1}, {&pose, 1})
          .front();
  const gemmi::Fractional shift(peak.shift.by[0], peak.shift.by[1], peak.shift.by[2]);
  if (!peak.found() || crystal.cell().orthogonalize_difference(shift.wrap_to_zero()).length() < kSamePlace)
    return {};
  for (int axis = 0; axis < 3; ++axis) pose.centre[axis] += peak.shift.by[axis];
  return pose;
}

std::optional<double> llg_from_moving(const Scorer& scorer, const Solution& solution, std::size_t copy,
                                      std::size_t part) {
  Solution rest = solution;
  std::vector<Pose>& parts = rest.copies[copy].parts;
  parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(part));
  const std::optional<Pose> moved =
      at_top_peak(scorer, solution.copies[copy].parts[part], rest.poses(), solution.group);
  if (!moved) return {};
  std::array<Solution, 2> both{solution, solution};
  both[1].copies[copy].parts[part] = *moved;
  refine_with_all_reflections(scorer, both, 14);
  return both[1].llg - both[0].llg;
}

}  // namespace

std::vector<MovedChain> move_chains(const Scorer& scorer, const Solution& solution) {
  std::vector<MovedChain> moved;
  for (std::size_t i = 0; i < solution.copies.size(); ++i) {
    const Pose& whole = solution.copies[i].pose;
    // Every copy of a model has the same arrangement, so the first speaks for all.
    const auto is_of_this_model = [&](const ModelCopy& copy) { return copy.pose.body == whole.body; };
    if (!scorer.bodies().has_several_chains(whole.body) ||
        std::ranges::any_of(std::span(solution.copies).first(i), is_of_this_model))
      continue;
    Solution split = solution;
    std::vector<Pose>& parts = split.copies[i].parts;
    if (parts.empty()) parts = parts_of(whole, scorer.bodies(), scorer.crystal().cell());
    if (split.poses().size() + scorer.fixed().size() > kMostPosesPerFit) continue;
    for (std::size_t part = 0; part < parts.size(); ++part) {
      if (!is_large(parts[part], whole)) continue;
      const int body = parts[part].body;
      if (const std::optional<double> change = llg_from_moving(scorer, split, i, part))
        moved.push_back({scorer.bodies()[body].part, *change, chance_llg(scorer, body, 1)});
    }
  }
  return moved;
}

void weigh_parts(const Scorer& scorer, const Solution& solution, std::span<CopyEvidence> copies) {
  // The work grows as the square of their number.
  constexpr std::size_t kMostPartsWeighed = 64;
  const Solution split = in_parts(solution, scorer.bodies(), scorer.crystal().cell());
  const std::vector<Pose> poses = split.poses();
  if (poses.size() == split.copies.size() || poses.size() > kMostPartsWeighed) return;
  std::vector<Solution> lacking;
  for (std::size_t copy = 0; copy < split.copies.size(); ++copy) {
    for (std::size_t part = 0; part < split.copies[copy].parts.size(); ++part) {
      std::vector<Pose>& parts = lacking.emplace_back(split).copies[copy].parts;
      parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(part));
    }
  }
  const double whole = scorer.llg_of(poses, solution.group);
  auto next = lacking.begin();
  for (CopyEvidence& evidence : copies) {
    for (const ModelCopy& copy : std::span(split.copies).subspan(evidence.first, evidence.count)) {
      std::vector<PartEvidence>& parts = evidence.parts.emplace_back();
      for (const Pose& part : copy.parts) {
        parts.push_back({scorer.bodies()[part.body].part,
                         part.scattering_fraction / copy.pose.scattering_fraction,
                         whole - scorer.llg_of(next++->poses(), solution.group)});
      }
    }
  }
}

std::vector<ChainSupport> weigh_chains(const Scorer& scorer, const Solution& solution) {
  const ModelCopy& model = solution.copies.front();
  std::vector<ChainSupport> chains;
  for (std::size_t i = 0; i < model.parts.size(); ++i) {
    if (!is_large(model.parts[i], model.pose)) continue;
    std::vector<Pose> others = model.parts;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(i));
    chains.push_back(
        {scorer.bodies()[model.parts[i].body].part, solution.llg - scorer.llg_of(others, solution.group)});
  }
  return chains;
}

}  // namespace sixfold
