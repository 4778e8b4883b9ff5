// How hard a pass of the search tries. Every figure follows from the problem, and none from the hardware.
#pragma once

#include <cstddef>

#include "sixfold/mr/rigid_body/crystal.hpp"

namespace sixfold {

struct Effort {
  const char* name;
  bool fast_rotation;  ///< Whether spherical harmonics nominate the orientations, rather than the whole grid.
  bool every_orientation;  ///< For the first copy: all that could win are translated.
  double extra_rms;        ///< Added in quadrature to a model's estimated error, in Å.
  double llg_wanted;       ///< Sets the resolution.

  /// Each count is the least, and the most that a budget, in look-ups, may raise it to.
  struct Count {
    std::size_t least;
    std::size_t most;
    double budget;

    std::size_t at(double cost_of_one) const {
      const double affordable = budget / cost_of_one;
      if (affordable >= static_cast<double>(most)) return most;
      return affordable > static_cast<double>(least) ? static_cast<std::size_t>(affordable) : least;
    }
  };
  Count orientations;  ///< Translated.
  Count candidates;    ///< Refined at the search's resolution.
  Count finalists;     ///< Refined with all reflections.
  std::size_t beam;    ///< The partial solutions that go on to the next copy.
  Count sieved{};      ///< Of many weak copies: the first copies beside which a second is sought briefly.
};

constexpr Effort kQuick{"quick", true, false, 0, kAmpleLlg, {40, 40, 0}, {24, 24, 0}, {6, 6, 0}, 3};
/// For ranking models, of whose error nothing is known.
constexpr Effort kRanking{"quick", false, false, 0.8, 150, {60, 300, 5e8}, {32, 100, 3e8}, {6, 16, 2e8}, 1};
constexpr Effort kDeep{"deep",           false,           false,         0.8, 300,
                       {300, 1000, 4e9}, {100, 400, 2e9}, {16, 60, 1e9}, 4,   {16, 60, 2e10}};
/// A full search needs no signal in the rotation function, so a good model is placed with few reflections.
constexpr Effort kCoarseFull{"full",           false,          true, 0.4, 100, {3000, 3000, 0},
                             {200, 2000, 5e9}, {24, 200, 2e9}, 3};
constexpr Effort kFull{
    "full",          false, true,           0.4, kAmpleLlg, {3000, 30000, 2e10}, {400, 3000, 2e10},
    {60, 400, 1e10}, 5,     {60, 400, 1e11}};
/// In a full search, beside a parent that may well be noise.
constexpr Effort kBesideTheDoubtful{"full",           false,          false, 0.4, kAmpleLlg, {300, 6000, 4e9},
                                    {100, 1500, 4e9}, {16, 200, 2e9}, 5};
/// Of many copies, some are among the best peaks of the rotation function.
constexpr Effort kSieve{"quick", true, false, 0.8, 100, {40, 40, 0}, {}, {}, 1};
/// Beside many copies another has a strong translation function, though it may not show in the rotation
/// function at all. So every orientation is translated, with few reflections.
constexpr Effort kCompleting{"full", false, false, 0, 100, {6000, 60000, 2e10}, {60, 200, 1e9}, {8, 8, 0}, 2};

/// A full search lowers its resolution until translating every orientation costs no more than this: about ten
/// seconds of a large GPU.
constexpr double kFullSearchBudget = 2e12;

}  // namespace sixfold
