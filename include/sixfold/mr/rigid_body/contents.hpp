// What to look for: how many copies of each component, and how much the crystal holds in all.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "sixfold/core/errors.hpp"
#include "sixfold/mr/rigid_body/bodies.hpp"
#include "sixfold/mr/rigid_body/solution.hpp"

namespace sixfold {

/// Hardly any crystal has less solvent, so `auto` adds no copy that would leave less.
constexpr double kLeastLikelySolvent = 0.22;

/// No macromolecular crystal has less.
constexpr double kLeastPossibleSolvent = 0.05;

/// In residues.
constexpr int kSmallestFold = 40;

struct Component {
  int body = 0;
  std::optional<int> copies;  ///< Empty for `auto`.
  double rms = 1;
  bool rms_given = false;
  /// The copies of it in one set of the sequences; nothing unless it matches them.
  std::optional<double> copies_per_sequence_set;

  int likely_copies = 1;  ///< `copies`, or the count that Matthews' prior favours.
  int most_copies = 1;
};

struct Contents {
  std::vector<Component> components;
  Mass fixed_mass;
  double asu_mass = 0;

  bool are_all_counts_given() const {
    return std::ranges::all_of(components, [](const Component& c) { return c.copies.has_value(); });
  }
  bool has_body(int body) const { return std::ranges::count(components, body, &Component::body) > 0; }
  /// False for a solution of parts if these are whole models, and the reverse.
  bool describes(const Solution& solution) const {
    return std::ranges::all_of(solution.copies,
                               [&](const ModelCopy& copy) { return has_body(copy.pose.body); });
  }
};

/// The asymmetric unit cannot hold what is asked for. That of a subgroup may.
class CellTooSmall : public InputError {
 public:
  using InputError::InputError;
};

/// Fills in the counts. Throws CellTooSmall if the cell cannot hold what is asked for.
Contents estimate_contents(std::vector<Component> components, const Bodies& bodies, const Mass& fixed_mass,
                           const std::optional<Mass>& sequence_mass, double asu_volume);

/// The same with each component that has parts replaced by them; nothing if none has.
std::optional<Contents> split_contents(const Contents& contents, const Bodies& bodies);

/// The model's name, and the part's if it is one.
inline std::string name_with_part(const Body& body) {
  return body.part.empty() ? body.model : body.model + " " + body.part;
}

/// Of the solution's copies and the fixed part.
Mass placed_mass(const Bodies& bodies, const Contents& contents, const Solution& solution);

/// The contents of a crystal of the commonest density, in daltons.
inline double usual_asu_mass(double asu_volume) { return asu_volume / 2.5; }

}  // namespace sixfold
