// Backing off from cards that keep failing.
#pragma once

#include <map>
#include <vector>

namespace sixfold {

/// A card's third failure rests it, and each later one doubles the rest, up to 64 times the first. Two are
/// forgiven, since one bad job fails twice, and so is everything once the card has worked for the longest
/// rest. Times are in seconds.
class CardRests {
 public:
  explicit CardRests(double first_rest) : first_rest_(first_rest) {}

  /// Each returns the rest that it earns, which may be zero.
  double note_loss(int card, double now) { return note_failure(card, now, 1); }
  double note_failed_start(int card, double now) { return note_failure(card, now, kFailuresBeforeRest); }
  std::vector<int> resting(double now) const;

 private:
  static constexpr int kFailuresBeforeRest = 3;

  struct Record {
    int failures = 0;
    double rests_until = 0;
  };

  double note_failure(int card, double now, int least_failures);

  double first_rest_;
  std::map<int, Record> records_;
};

}  // namespace sixfold
