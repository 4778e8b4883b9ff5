#include "fine_leads.hpp"

#include <algorithm>
#include <numeric>

#include "../proof/race.hpp"

namespace sixfold {
namespace {

constexpr std::size_t kRankedFinely = 800;
constexpr std::size_t kLeadOrientations = 40;
constexpr std::size_t kFirstLeads = 12;
constexpr std::size_t kLaterLeads = 2;
/// At the finest resolution that a search may use.
constexpr Effort kAmongLeads{"full", false, false, 0, 1e4, {}, {48, 48, 0}, {24, 24, 0}, 1};

/// The best `count` different ones, of those whose fine LLG is at least `least`.
std::vector<Solution> finely_best(Trials& trials, std::span<const Solution> solutions, std::size_t count,
                                  double least) {
  std::vector<std::size_t> all(solutions.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<Solution> best;
  for (const auto& [index, llg] : rank_finely(trials, solutions, std::move(all), kRankedFinely)) {
    const auto is_same = [&](const Solution& better) {
      return is_same_placement(trials.scorer(), better, solutions[index]);
    };
    if (best.size() == count || llg < least) break;
    if (std::ranges::none_of(best, is_same)) best.push_back(solutions[index]);
  }
  return best;
}

std::vector<Solution> with_one_more(std::span<const Solution> leads, const Component& component,
                                    Placer& placer, const Effort& effort) {
  for (const Solution& lead : leads) {
    if (!placer.out_of_time()) placer.extend(lead, component, 1, effort);
  }
  return placer.take_finalists();
}

}  // namespace

std::vector<Solution> follow_fine_leads(Trials& trials, std::span<const Solution> finalists,
                                        const Contents& contents, Placer& placer, double chance_llg) {
  const Component& component = *std::ranges::max_element(contents.components, {}, &Component::likely_copies);
  if (component.likely_copies < 2 || !trials.scorer().fixed().empty()) return {};
  std::vector<Solution> singles;
  std::ranges::copy_if(finalists, std::back_inserter(singles), [&](const Solution& one) {
    return one.copies.size() == 1 && one.copies.front().pose.body == component.body;
  });
  std::vector<Solution> leads = finely_best(trials, singles, kLeadOrientations, 0);
  std::vector<Quaternion> orientations;
  for (Solution& lead : leads) {
    // A weak copy's refined error is fitted to noise.
    lead.copies.front().pose.rms = static_cast<float>(component.rms);
    orientations.push_back(lead.copies.front().pose.rotation);
  }
  leads.resize(std::min(leads.size(), kFirstLeads));

  Effort effort = kAmongLeads;
  effort.given = orientations;
  std::vector<Solution> found;
  for (int copies = 2; copies <= component.likely_copies && !leads.empty(); ++copies) {
    // Each copy after the first was searched for, and can add what chance does.
    leads = finely_best(trials, with_one_more(leads, component, placer, effort), kLaterLeads,
                        (copies - 1) * chance_llg);
    found.insert(found.end(), leads.begin(), leads.end());
    effort = kFull;
  }
  return found;
}

}  // namespace sixfold
