#include "side_by_side.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include <fmt/format.h>

#include "../cards.hpp"
#include "../routes.hpp"
#include "sixfold/compute/job_cards.hpp"

namespace sixfold {
namespace {

/// While one search is on a card, another is being prepared or weighed on the host.
constexpr std::size_t kSearchesPerCard = 3;

std::optional<int> copies_among(std::span<const std::string> names, const InputModel& model) {
  const auto count = std::ranges::count_if(names, [&](const std::string& name) {
    return name == model.file.name || std::ranges::count(model.alternatives, name, &ModelFile::name) > 0;
  });
  return count > 0 ? std::optional(static_cast<int>(count)) : std::nullopt;
}

Inputs inputs_for_subgroup(const SubgroupSearches& searches, const SubgroupTask& task, Depth depth) {
  Inputs inputs = searches.inputs;
  inputs.settings.depth = depth;
  inputs.flag_donor.reset();
  if (task.only != nullptr) inputs.settings.try_space_groups = SpaceGroupChoice::None;
  for (InputModel& model : inputs.models) {
    if (!searches.keeps_counts || !task.copies.empty())
      model.settings.copies = copies_among(task.copies, model);
  }
  return inputs;
}

SubgroupOutcome search_in_subgroup(const SubgroupSearches& searches, const SubgroupTask& task, Depth depth,
                                   const JobContext& job) {
  if (is_past_deadline(searches.inputs.settings, job)) return {};
  const Inputs inputs = inputs_for_subgroup(searches, task, depth);
  Dataset dataset = expanded(searches.dataset, task.subgroup, job.hardware.threads());
  if (task.only != nullptr) dataset.data.space_group = task.only;
  const ModelFile& first = inputs.models.front().file;
  try {
    SearchRoute search(inputs, dataset, job);
    SearchOptions options = search.options();
    options.models_tried *= searches.groups_tried;
    options.auto_goes_to_full = searches.auto_goes_to_full;
    options.tests_untried_groups = task.only == nullptr;
    return {search.run(options, indexings_that_fit(first, dataset.data).empty() ? nullptr : &first)};
  } catch (const CellTooSmall&) {
    return {.has_room = false};
  }
}

std::string progress_line(const SubgroupOutcome& outcome, const PointGroupSetting& subgroup) {
  const std::string start =
      fmt::format("subgroup {} ({}): ", subgroup.group->xhm(), subgroup.indexing.name());
  if (!outcome.result) return start + (outcome.has_room ? "no time" : "no room");
  const RigidResult& result = *outcome.result;
  return start + fmt::format("{} {} in {}, LLG {:.0f}", result.copies.size(),
                             result.copies.size() == 1 ? "copy" : "copies",
                             result.dataset.data.space_group->xhm(), result.llg.value_or(0));
}

}  // namespace

std::vector<SubgroupOutcome> search_side_by_side(const SubgroupSearches& searches,
                                                 std::span<const SubgroupTask> tasks, Depth depth) {
  const JobContext& job = searches.job;
  std::mutex mutex;
  const auto warn = [&](std::string_view line) {
    const std::lock_guard lock(mutex);
    job.monitor.warning(line);
  };
  const Monitor quiet{{}, {}, warn, job.monitor.cancel};
  std::vector<SubgroupOutcome> outcomes(tasks.size());
  std::vector<RunRecord> records(tasks.size(), {.started = job.record.started});
  std::atomic<std::size_t> next = 0;
  std::size_t done = 0;
  const auto threads = static_cast<std::size_t>(job.hardware.threads().size());
  job.monitor.progress("subgroups", 0);
  run_side_by_side(std::min({tasks.size(), kSearchesPerCard * job.hardware.cards().size(), threads}),
                   [&](std::size_t /*worker*/) {
                     for (std::size_t i = next++; i < tasks.size(); i = next++) {
                       Hardware own = job.hardware.for_job();
                       outcomes[i] = search_in_subgroup(searches, tasks[i], depth, {own, quiet, records[i]});
                       const std::lock_guard lock(mutex);
                       job.monitor.message(progress_line(outcomes[i], tasks[i].subgroup));
                       job.monitor.progress("subgroups", static_cast<double>(++done) / std::ssize(tasks));
                     }
                   });
  // The last plan names the job's own card.
  std::vector<JobPlan>& plans = job.record.plans;
  for (const RunRecord& record : records)
    plans.insert(plans.end() - (plans.empty() ? 0 : 1), record.plans.begin(), record.plans.end());
  return outcomes;
}

std::optional<RigidResult> search_other_screw_axes(const SubgroupSearches& searches,
                                                   const PointGroupSetting& subgroup,
                                                   const RigidResult& known, double to_beat) {
  std::vector<SubgroupTask> tasks;
  for (const gemmi::SpaceGroup* group : candidate_space_groups(*subgroup.group, SpaceGroupChoice::All)) {
    if (group != known.dataset.data.space_group) tasks.push_back({.subgroup = subgroup, .only = group});
  }
  if (tasks.empty()) return {};
  std::optional<RigidResult> best;
  for (SubgroupOutcome& outcome : search_side_by_side(searches, tasks, Depth::Quick)) {
    const std::optional<RigidResult>& found = outcome.result;
    if (!found || found->verdict > Verdict::Partial || !(found->llg > to_beat)) continue;
    to_beat = *found->llg;
    best = std::move(outcome.result);
  }
  return best;
}

}  // namespace sixfold
