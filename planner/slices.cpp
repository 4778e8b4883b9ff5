#include "sixfold/planner/slices.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace sixfold {
namespace {

std::vector<std::size_t> deal_batches(std::size_t batches, std::span<const CardRate> cards) {
  double total_rate = 0;
  for (const CardRate& card : cards) total_rate += card.rate;
  std::vector<std::size_t> dealt;
  std::size_t spare = batches;
  for (const CardRate& card : cards) {
    dealt.push_back(
        std::min(static_cast<std::size_t>(static_cast<double>(batches) * card.rate / total_rate), spare));
    spare -= dealt.back();
  }
  const auto time_with_another = [&](std::size_t i) {
    return static_cast<double>(dealt[i] + 1) / cards[i].rate;
  };
  for (; spare > 0; --spare) {
    // Among equals the last, since the very last batch may be short.
    std::size_t soonest = 0;
    for (std::size_t i = 1; i < cards.size(); ++i) {
      if (time_with_another(i) <= time_with_another(soonest)) soonest = i;
    }
    ++dealt[soonest];
  }
  return dealt;
}

}  // namespace

std::vector<Slice> cut_slices(std::size_t count, std::size_t batch, std::span<const CardRate> cards) {
  if (count == 0) return {};
  if (batch == 0 || cards.empty()) throw std::invalid_argument("slices need a card and a batch size");
  const std::size_t batches = (count - 1) / batch + 1;
  const std::vector<std::size_t> dealt = deal_batches(batches, cards.first(std::min(cards.size(), batches)));

  std::vector<Slice> slices;
  std::size_t begin = 0;
  for (std::size_t i = 0; i < dealt.size(); ++i) {
    if (dealt[i] == 0) continue;
    slices.push_back({cards[i].card, begin, std::min(begin + dealt[i] * batch, count)});
    begin = slices.back().end;
  }
  return slices;
}

std::vector<double> revised_rates(std::span<const TimedSlice> slices) {
  // A list of this length is half believed. Shorter ones mostly show uploads.
  constexpr double kHalfBelievedSeconds = 0.1;
  const auto shown = [](const TimedSlice& slice) {
    return static_cast<double>(slice.items) / std::max(slice.seconds, 1e-6);
  };
  double thought_total = 0;
  double shown_total = 0;
  double longest = 0;
  for (const TimedSlice& slice : slices) {
    thought_total += slice.rate;
    shown_total += shown(slice);
    longest = std::max(longest, slice.seconds);
  }
  const double belief = longest / (longest + kHalfBelievedSeconds);
  std::vector<double> rates(slices.size());
  std::ranges::transform(slices, rates.begin(), [&](const TimedSlice& slice) {
    return std::lerp(slice.rate, thought_total * shown(slice) / shown_total, belief);
  });
  return rates;
}

}  // namespace sixfold
