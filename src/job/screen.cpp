// Many candidate models against one data set.
#include <algorithm>
#include <atomic>
#include <mutex>

#include "cards.hpp"
#include "ranking.hpp"
#include "refinement.hpp"
#include "rigid_result.hpp"
#include "routes.hpp"
#include "sixfold/compute/job_cards.hpp"
#include "symmetry/higher.hpp"
#include "symmetry/subgroups.hpp"

namespace sixfold {
namespace {

constexpr double kRankingResolution = 2.3;
/// That of a fair homologue.
constexpr ExpectedError kUnknownError{0.9, 0.6};
/// While one model is on a card, others are being read and transformed.
constexpr std::size_t kModelsPerCard = 4;
/// A whole search is run with each model whose LLG is at least this share of the best, until one is solved.
constexpr double kShareOfAContender = 0.8;
constexpr std::size_t kMostContenders = 2;

struct Contender {
  const ModelLibrary::Entry* model = nullptr;
  RankedModel row;
  bool stands_out = false;
  bool out_of_time = false;
};

/// As the best of the models that its file gives.
Contender score_library_model(const RankingSetup& screen, const ModelLibrary::Entry& model,
                              std::span<const Sequence> sequences) {
  const InputModel input{model.make()};
  ModelChoices choices =
      prepare_components({&input, 1}, sequences, {}, screen.crystal.asu_volume()).components[0];
  Contender best{&model};
  for (ModelChoice& choice : choices) {
    if (!choice.row.identity) choice.weighting = kUnknownError;
    try {
      const bool stands_out = score_choice(screen, choice);
      if (choice.row.llg > best.row.llg) best = {&model, choice.row, stands_out};
    } catch (const InputError&) {
      if (!best.row.llg && &choice == &choices.back()) throw;
    }
  }
  best.row.name = model.name;
  return best;
}

std::vector<Contender> rank_models(const RankingSetup& screen, std::span<const ModelLibrary::Entry> models,
                                   std::span<const Sequence> sequences) {
  const JobContext& job = screen.job;
  std::vector<Contender> ranked(models.size());
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> any_ranked = false;
  std::size_t done = 0;
  std::mutex progress_mutex;
  const std::optional<Scheduler::Clock::time_point> deadline = deadline_of(screen.settings, job);
  const std::size_t workers =
      std::min<std::size_t>(kModelsPerCard * job.hardware.cards().size(), job.hardware.threads().size());
  run_side_by_side(workers, [&](std::size_t /*worker*/) {
    for (std::size_t i = next++; i < models.size(); i = next++) {
      job.monitor.check_cancelled();
      const bool out_of_time = any_ranked && deadline && Scheduler::Clock::now() > *deadline;
      try {
        if (out_of_time) throw InputError("the time limit was reached");
        ranked[i] = score_library_model(screen, models[i], sequences);
        any_ranked = true;
      } catch (const InputError& error) {
        ranked[i] = {.row = {.name = models[i].name, .obstacle = error.what()}, .out_of_time = out_of_time};
      }
      const std::lock_guard lock(progress_mutex);
      job.monitor.progress("ranking models",
                           static_cast<double>(++done) / static_cast<double>(models.size()));
    }
  });
  std::ranges::stable_sort(ranked, std::greater(),
                           [](const Contender& one) { return one.row.llg.value_or(-INFINITY); });
  return ranked;
}

RigidResult search_with(std::span<const Contender> ranked, std::size_t rank, Inputs inputs,
                        const Dataset& dataset, const JobContext& job) {
  const ModelFile file = ranked[rank].model->make();
  inputs.models = {{file}};
  inputs.remarks.inputs.push_back({"model", file.name, file.format, file.notes});
  inputs.remarks.add_warnings(file.warnings);
  job.monitor.message("searching with " + file.name);
  SearchRoute search(inputs, dataset, job);
  SearchOptions options = search.options();
  options.models_tried = static_cast<int>(ranked.size());
  options.auto_goes_to_full = false;  // The best of many models is often first by chance.
  RigidResult result = search.run(options);
  result.route_reason = why::RankedInScreen{file.name, rank + 1, ranked.size()};
  return result;
}

RigidResult search_with_the_best(std::span<const Contender> ranked, const Inputs& inputs,
                                 const Dataset& dataset, const JobContext& job) {
  RigidResult best = search_with(ranked, 0, inputs, dataset, job);
  for (std::size_t rank = 1; rank < std::min(ranked.size(), kMostContenders); ++rank) {
    if (best.verdict == Verdict::Solved || best.time_limit_reached || !ranked[rank].stands_out ||
        *ranked[rank].row.llg < kShareOfAContender * *ranked.front().row.llg) {
      break;
    }
    RigidResult tried = search_with(ranked, rank, inputs, dataset, job);
    if (tried.verdict < best.verdict) {
      best = std::move(tried);
    } else if (tried.time_limit_reached) {
      best = as_cut_short(std::move(best));
    }
  }
  return best;
}

}  // namespace

Result screen_library(const Inputs& inputs, const ModelLibrary& library, const JobContext& job,
                      const std::function<void(std::span<const RankedModel>)>& on_ranked) {
  if (inputs.fixed) throw InputError("screen ranks models with nothing fixed: use --fixed with `sixfold mr`");
  const JobSettings& settings = inputs.settings;
  const Dataset dataset = dataset_of(inputs, job.hardware.threads());
  const double d_min = std::max(resolution_of(dataset), kRankingResolution);
  const Crystal crystal(dataset.data, dataset.observations, settings.try_space_groups, d_min,
                        settings.resolution);
  job.record.lap("prepare");
  job.hardware.cards();
  job.record.lap("wait_for_cards");
  std::vector<Contender> ranked =
      rank_models({settings, job, d_min, crystal}, library.models, inputs.sequences);
  job.record.lap("rank");
  std::vector<RankedModel> ranking(ranked.size());
  std::ranges::transform(ranked, ranking.begin(), &Contender::row);
  if (on_ranked) on_ranked(ranking);

  const bool cut_short = std::ranges::any_of(ranked, &Contender::out_of_time);
  const std::size_t skipped = std::erase_if(ranked, [](const Contender& one) { return !one.row.llg; });
  if (ranked.empty())
    throw InputError(library.name + ": none of its files is a model that this cell could hold");
  Inputs screened = inputs;
  if (skipped > 0) screened.remarks.warnings.emplace_back(warnings::LibraryFilesSkipped{skipped});
  RigidResult best = with_further_symmetry(
      checked_in_subgroups(search_with_the_best(ranked, screened, dataset, job), inputs, dataset, job),
      job.hardware.threads());
  Result result =
      with_maps_and_refinement(cut_short ? as_cut_short(std::move(best)) : std::move(best), inputs, job);
  result.ranking = std::move(ranking);
  return result;
}

}  // namespace sixfold
