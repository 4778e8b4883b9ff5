// How a list of work is shared between cards of unequal speed.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace sixfold {

struct CardRate {
  int card = 0;
  double rate = 1;  ///< In any unit, and above zero.
};

struct Slice {
  int card = 0;
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// Cuts `count` items into contiguous slices, at most one for each of `cards` and in their order, so that the
/// last card to finish does so as early as it can. None is empty, and all but the last end on a multiple of
/// `batch`. With fewer batches than cards, only the first cards are used.
/// Throws std::invalid_argument if there are items but no card, or if `batch` is zero.
std::vector<Slice> cut_slices(std::size_t count, std::size_t batch, std::span<const CardRate> cards);

struct TimedSlice {
  double rate = 1;  ///< That the card was thought to have.
  std::size_t items = 0;
  double seconds = 0;
};

/// The rates of the cards that shared one list, moved towards what they showed: further for a longer list.
/// Only their ratios change, since the cost of an item is known too roughly to compare one list with another.
std::vector<double> revised_rates(std::span<const TimedSlice> slices);

}  // namespace sixfold
