// How much matter a crystal's asymmetric unit is likely to hold (Matthews 1968).
#pragma once

#include <gemmi/symmetry.hpp>
#include <gemmi/unitcell.hpp>

namespace sixfold {

/// In daltons.
struct Mass {
  double protein = 0;
  double nucleic_acid = 0;

  double total() const { return protein + nucleic_acid; }
  Mass operator+(const Mass& other) const {
    return {protein + other.protein, nucleic_acid + other.nucleic_acid};
  }
  Mass operator*(double factor) const { return {protein * factor, nucleic_acid * factor}; }
};

double asymmetric_unit_volume(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group);
/// Negative if `contents` cannot fit.
double solvent_share(const Mass& contents, double asu_volume);
/// The logarithm of the prior for a solvent share; zero at the commonest.
double matthews_log_probability(double solvent);
/// By that prior, for a crystal that holds `more` beside `placed`, against one that holds only `placed`.
double log_odds_of_more(const Mass& placed, const Mass& more, double asu_volume);

}  // namespace sixfold
