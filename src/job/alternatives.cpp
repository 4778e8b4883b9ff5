// A search whose components have several models: all are ranked cheaply, and the best two are searched with.
#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "ranking.hpp"
#include "rigid_result.hpp"
#include "routes.hpp"
#include "sixfold/mr/rigid_body/orientations.hpp"

namespace sixfold {
namespace {

std::string title_of(const SearchedModel& row) {
  return row.members.empty() ? fmt::format("{} ({} residues)", row.name, row.residues)
                             : fmt::format("the ensemble of {}", row.members.size() + 1);
}

/// Those that stand out from chance go first, by LLG. The scores of the rest are noise, so they keep their
/// order. Returns whether any stands out.
bool rank_choices(ModelChoices& choices, const RankingSetup& setup, const SearchOptions& options) {
  const std::size_t usable = count_usable(choices);
  std::vector<double> llgs(usable, -HUGE_VAL);
  for (std::size_t i = 0; i < usable; ++i) {
    if (options.deadline && Scheduler::Clock::now() > *options.deadline) break;
    setup.job.monitor.progress("ranking models", static_cast<double>(i) / static_cast<double>(usable));
    SearchedModel& row = choices[i].row;
    try {
      if (score_choice(setup, choices[i])) llgs[i] = *row.llg;
      setup.job.monitor.message(fmt::format("ranking {}: LLG {:.0f}", title_of(row), *row.llg));
    } catch (const InputError& error) {
      // A whole search may still place it.
      setup.job.monitor.message(fmt::format("ranking {}: {}", title_of(row), error.what()));
    }
  }
  ModelChoices ranked;
  for (const std::size_t i : best_first(llgs, usable)) ranked.push_back(std::move(choices[i]));
  std::ranges::move(ranked, choices.begin());
  lead_with_best_member(choices);
  return std::ranges::max(llgs) > -HUGE_VAL;
}

/// A model that stands out keeps its place, if another component's can be doubted.
std::vector<std::size_t> runners_up(std::span<const ModelChoices> components,
                                    const std::vector<bool>& stands_out) {
  std::vector<std::size_t> ranks(components.size());
  for (const bool even_those_that_stand_out : {false, true}) {
    for (std::size_t c = 0; c < components.size(); ++c)
      ranks[c] = count_usable(components[c]) > 1 && (even_those_that_stand_out || !stands_out[c]) ? 1 : 0;
    if (std::ranges::max(ranks) > 0) break;
  }
  return ranks;
}

bool is_better(const RigidResult& a, const RigidResult& b) {
  return a.verdict != b.verdict ? a.verdict < b.verdict : a.llg > b.llg;
}

RigidResult with_ranking(RigidResult result, std::span<const ModelChoices> components,
                         std::span<const std::size_t> chosen) {
  for (std::size_t c = 0; c < components.size(); ++c) {
    for (std::size_t rank = 0; rank < components[c].size(); ++rank)
      result.search_models.emplace_back(components[c][rank].row).chosen = rank == chosen[c];
  }
  return result;
}

}  // namespace

std::optional<SearchRoute> SearchRoute::with_largest_models() const {
  if (!given_dataset_) return {};
  const auto box = [](const ModelChoice& choice) {
    const gemmi::Vec3& extent = choice.body.half_extent;
    return choice.row.obstacle.empty() ? extent.x * extent.y * extent.z : 0;
  };
  std::vector<std::size_t> ranks;
  ranks.reserve(models_.components.size());
  for (const ModelChoices& choices : models_.components)
    ranks.push_back(std::ranges::max_element(choices, {}, box) - choices.begin());
  try {
    return std::optional<SearchRoute>(std::in_place, *this, ranks);
  } catch (const CellTooSmall&) {
    return {};
  }
}

RigidResult SearchRoute::run(const SearchOptions& options, const ModelFile* frame) {
  std::vector<ModelChoices>& components = models_.components;
  for (const std::string& line : models_.said) job_.monitor.message(line);
  if (given_dataset_) return search_with_the_best(options, frame);
  RigidResult result = search_once(options, frame);
  for (ModelChoices& choices : components) choices.front().row.verdict = result.verdict;
  return with_ranking(std::move(result), components, std::vector<std::size_t>(components.size()));
}

RigidResult SearchRoute::search_with_the_best(SearchOptions options, const ModelFile* frame) {
  std::vector<ModelChoices>& components = models_.components;
  const RankingSetup setup{
      inputs_.settings, job_, d_min_, *crystal_, fixed_ ? &bodies_[fixed_->body] : nullptr, fixed_};
  std::vector<bool> stands_out;
  std::size_t most_tried = 1;
  for (ModelChoices& choices : components) {
    most_tried = std::max(most_tried, count_usable(choices));
    stands_out.push_back(count_usable(choices) > 1 && rank_choices(choices, setup, options));
  }
  options.models_tried *= static_cast<int>(most_tried);
  job_.record.lap("rank");

  std::optional<RigidResult> best;
  std::vector<std::size_t> chosen;
  const std::array attempts{std::vector<std::size_t>(components.size()), runners_up(components, stands_out)};
  for (const std::vector<std::size_t>& ranks : attempts) {
    std::optional<SearchRoute> route;
    try {
      route.emplace(*this, ranks);
    } catch (const CellTooSmall&) {
      // Each model fits by itself, but not beside these others.
      if (!best && &ranks == &attempts.back()) throw;
      continue;
    }
    for (std::size_t c = 0; c < ranks.size(); ++c) {
      if (components[c].size() > 1)
        job_.monitor.message("searching with " + title_of(components[c][ranks[c]].row));
    }
    RigidResult tried = route->search_once(options, frame);
    for (std::size_t c = 0; c < ranks.size(); ++c) {
      std::optional<Verdict>& verdict = components[c][ranks[c]].row.verdict;
      verdict = std::min(tried.verdict, verdict.value_or(tried.verdict));
    }
    const bool out_of_time = tried.time_limit_reached;
    if (!best || is_better(tried, *best)) std::tie(best, chosen) = std::pair(std::move(tried), ranks);
    if (out_of_time) best = as_cut_short(std::move(*best));
    if (out_of_time || best->verdict == Verdict::Solved) break;
  }
  return with_ranking(std::move(best).value(), components, chosen);
}

}  // namespace sixfold
