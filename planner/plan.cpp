#include "sixfold/planner/plan.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>

namespace sixfold {
namespace {

/// Sizes come from users' files, and an absurd one must not wrap round into one that fits.
Bytes saturating_sum(Bytes a, Bytes b) { return a + std::min(b, std::numeric_limits<Bytes>::max() - a); }

/// Like "1.9 GB".
std::string readable(Bytes bytes) {
  const auto in_tenths = [&](Bytes unit, const char* name) {
    const Bytes tenths = (bytes / (unit / 20) + 1) / 2;
    return std::to_string(tenths / 10) + "." + std::to_string(tenths % 10) + name;
  };
  if (bytes >= 1'000'000'000) return in_tenths(1'000'000'000, " GB");
  if (bytes >= 1'000'000) return in_tenths(1'000'000, " MB");
  return std::to_string(bytes) + " bytes";
}

bool take_within_half(CardPlan& card, Bytes bytes) {
  const Bytes planned = saturating_sum(card.planned_bytes, bytes);
  if (planned > card.budget_bytes / 2) return false;
  card.planned_bytes = planned;
  return true;
}

std::string past_half(const char* what, Bytes bytes, const CardPlan& card) {
  return std::string(what) + " (" + readable(bytes) + ") would pass half of its budget of " +
         readable(card.budget_bytes);
}

/// Gives one engine to each card in turn until none is wanted or none has room. Returns how many remain.
int deal_engines(std::span<CardPlan> cards, Bytes engine, int wanted) {
  for (bool dealt = true; dealt;) {
    dealt = false;
    for (CardPlan& card : cards) {
      if (wanted == 0) return 0;
      if (!card.left_out.empty()) continue;
      if (take_within_half(card, engine)) {
        ++card.engines;
        --wanted;
        dealt = true;
      } else {
        card.left_out = past_half(card.engines == 0 ? "an engine" : "another engine", engine, card);
      }
    }
  }
  return wanted;
}

Plan plan_job(std::span<const CardDescription> cards, const JobSizes& sizes, bool copy_transform) {
  Plan plan;
  plan.needed_bytes = saturating_sum(saturating_sum(sizes.working_set, sizes.transform), sizes.engine);
  if (cards.empty()) return plan;
  for (const CardDescription& card : cards) plan.cards.push_back({.budget_bytes = budget_of(card)});
  CardPlan& own = plan.cards.front();
  const std::span<CardPlan> others = std::span(plan.cards).subspan(1);

  plan.available_bytes = own.budget_bytes;
  plan.fits = plan.needed_bytes <= plan.available_bytes;
  if (!plan.fits) {
    own.left_out =
        "the job needs " + readable(plan.needed_bytes) + " and its budget is " + readable(own.budget_bytes);
    for (CardPlan& card : others) card.left_out = "the job does not fit its own card";
    return plan;
  }

  own.engines = 1;
  own.transform = true;
  own.planned_bytes = plan.needed_bytes;
  const int remaining = deal_engines({&own, 1}, sizes.engine, std::max(sizes.fits, 1) - 1);
  if (copy_transform) {
    for (CardPlan& card : others) {
      card.transform = take_within_half(card, sizes.transform);
      if (!card.transform) card.left_out = past_half("a copy of the transform", sizes.transform, card);
    }
  }
  deal_engines(others, sizes.engine, remaining);

  for (const CardPlan& card : plan.cards) plan.gpu_bytes = std::max(plan.gpu_bytes, card.planned_bytes);
  plan.beside = fits_beside(plan.gpu_bytes, cards);
  return plan;
}

}  // namespace

Bytes budget_of(const CardDescription& card) {
  const Bytes usable = card.total_bytes / 5 * 4 + card.total_bytes % 5 * 4 / 5;
  return usable - std::min(usable, card.resident_bytes);
}

Plan plan_molecular_replacement(std::span<const CardDescription> cards, const JobSizes& sizes) {
  return plan_job(cards, sizes, /*copy_transform=*/true);
}

Plan plan_model_validation(std::span<const CardDescription> cards, const JobSizes& sizes) {
  return plan_job(cards, sizes, /*copy_transform=*/false);
}

bool fits_beside(Bytes gpu_bytes, std::span<const CardDescription> cards) {
  return std::ranges::all_of(cards,
                             [&](const CardDescription& card) { return gpu_bytes <= budget_of(card) / 2; });
}

std::vector<Slice> cut_slices(std::size_t count, std::size_t batch, std::span<const int> cards) {
  if (count == 0) return {};
  if (batch == 0 || cards.empty()) throw std::invalid_argument("slices need a card and a batch size");
  const std::size_t batches = (count - 1) / batch + 1;
  const std::size_t used = std::min(cards.size(), batches);
  // The spare batches go to the last slices, since the very last batch may be short.
  const std::size_t first_long = used - batches % used;

  std::vector<Slice> slices;
  std::size_t begin = 0;
  for (std::size_t i = 0; i < used; ++i) {
    const std::size_t share = batches / used + (i >= first_long ? 1 : 0);
    const std::size_t end = i + 1 == used ? count : begin + share * batch;
    slices.push_back({cards[i], begin, end});
    begin = end;
  }
  return slices;
}

}  // namespace sixfold
