#include "sixfold/mr/symmetry/choice.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include <gemmi/stats.hpp>

namespace sixfold {
namespace {

// A clear lead passes all three; a slight one, this share of each.
constexpr double kClearLlg = 15;
constexpr double kClearStandardErrors = 3;
constexpr double kClearShareOfLlg = 0.03;
constexpr double kSlight = 0.6;

Lead lead_over(double lead, double clear) {
  if (lead >= clear) return Lead::Clear;
  return lead >= kSlight * clear ? Lead::Slight : Lead::None;
}

Lead lead_beyond_error(double llg, double error) {
  return lead_over(llg, std::max(kClearLlg, kClearStandardErrors * error));
}

}  // namespace

double total_llg(std::span<const double> llgs) { return std::accumulate(llgs.begin(), llgs.end(), 0.0); }

Lead lead_of(std::span<const double> llgs, std::span<const double> others) {
  gemmi::Variance differences;
  for (std::size_t i = 0; i < llgs.size(); ++i) differences.add_point(llgs[i] - others[i]);
  const double lead = differences.mean_x * differences.n;
  return std::min(lead_beyond_error(lead, std::sqrt(differences.sum_sq)),
                  lead_over(lead, kClearShareOfLlg * total_llg(others)));
}

Lead lead_of(const GroupScore& score, const GroupScore& other) {
  const double margin =
      score.order < other.order ? kShareOfFurtherDomains * std::max(other.as_twin.llg, 0.0) : 0;
  return std::min(lead_of(score.llgs, other.llgs),
                  lead_beyond_error(score.as_twin.llg - other.as_twin.llg - margin,
                                    std::abs(score.as_twin.error - other.as_twin.error)));
}

GroupChoice choose_group(std::span<const GroupScore> scores) {
  const auto rank = [&](const GroupScore& score) {
    const bool is_beaten = std::ranges::any_of(scores, [&](const GroupScore& other) {
      return other.may_be_chosen && lead_of(other, score) == Lead::Clear;
    });
    return std::tuple(score.may_be_chosen, !is_beaten, score.order, total_llg(score.llgs));
  };
  GroupChoice choice{static_cast<std::size_t>(std::ranges::max_element(scores, {}, rank) - scores.begin())};
  const GroupScore& chosen = scores[choice.chosen];
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const GroupScore& other = scores[i];
    // A tie goes to the higher group; between two as high, it is open.
    const bool is_near = other.order < chosen.order || !other.may_be_chosen
                             ? lead_of(other, chosen) != Lead::None
                             : lead_of(chosen, other) != Lead::Clear;
    if (i != choice.chosen && is_near &&
        (!choice.rival || total_llg(other.llgs) > total_llg(scores[*choice.rival].llgs)))
      choice.rival = i;
  }
  return choice;
}

}  // namespace sixfold
