#include "sixfold/service/batch/card_rests.hpp"

#include <algorithm>
#include <cmath>

namespace sixfold {

double CardRests::note_failure(int card, double now, int least_failures) {
  constexpr int kMostDoublings = 6;
  Record& record = records_[card];
  if (now - record.rests_until > std::ldexp(first_rest_, kMostDoublings)) record.failures = 0;
  record.failures = std::max(record.failures + 1, least_failures);
  const int doublings = std::min(record.failures - kFailuresBeforeRest, kMostDoublings);
  const double rest = doublings < 0 ? 0 : std::ldexp(first_rest_, doublings);
  record.rests_until = now + rest;
  return rest;
}

std::vector<int> CardRests::resting(double now) const {
  std::vector<int> cards;
  for (const auto& [card, record] : records_) {
    if (now < record.rests_until) cards.push_back(card);
  }
  return cards;
}

}  // namespace sixfold
