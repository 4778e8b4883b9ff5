#include "sixfold/crystal/contents.hpp"

namespace sixfold {
namespace {

// Partial specific volumes, in Å³ per dalton.
constexpr double kProteinVolume = 1.23;
constexpr double kNucleicAcidVolume = 0.83;

// Two half-Gaussians that follow the solvent shares in the PDB (Kantardjieff & Rupp 2003).
constexpr double kCommonestSolvent = 0.495;
constexpr double kWidthBelow = 0.094;
constexpr double kWidthAbove = 0.117;

}  // namespace

double asymmetric_unit_volume(const gemmi::UnitCell& cell, const gemmi::SpaceGroup& group) {
  return cell.volume / group.operations().order();
}

double solvent_share(const Mass& contents, double asu_volume) {
  return 1 - (kProteinVolume * contents.protein + kNucleicAcidVolume * contents.nucleic_acid) / asu_volume;
}

double matthews_log_probability(double solvent) {
  const double deviations =
      (solvent - kCommonestSolvent) / (solvent < kCommonestSolvent ? kWidthBelow : kWidthAbove);
  return -deviations * deviations / 2;
}

double log_odds_of_more(const Mass& placed, const Mass& more, double asu_volume) {
  return matthews_log_probability(solvent_share(placed + more, asu_volume)) -
         matthews_log_probability(solvent_share(placed, asu_volume));
}

}  // namespace sixfold
