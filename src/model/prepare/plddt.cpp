// Predicted models, whose B column holds a confidence or an estimate of the error.
#include <algorithm>
#include <cmath>
#include <numbers>

#include <gemmi/stats.hpp>
#include <gemmi/util.hpp>

#include "../preparation.hpp"
#include "sixfold/model/point_grid.hpp"

namespace sixfold {
namespace {

constexpr double kReliable = 70;
/// The error in Å at that confidence.
constexpr double kReliableRms = 1.5;
/// The most that the B column of a PDB file holds.
constexpr double kLargestB = 999;
constexpr double kBurialRadius = 10;

double mean_b(const gemmi::Residue& residue) {
  double sum = 0;
  for (const gemmi::Atom& atom : residue.atoms) sum += atom.b_iso;
  return sum / static_cast<double>(residue.atoms.size());
}

struct Column {
  std::vector<double> values;  ///< One for each residue.
  std::vector<gemmi::Vec3> positions;
  bool constant_in_residues = true;
  bool experimental = false;  ///< It has what no predictor writes.
};

Column read_column(const gemmi::Model& model) {
  Column column;
  for (const gemmi::Chain& chain : model.chains) {
    for (const gemmi::Residue& residue : chain.residues) {
      column.experimental |= residue.is_water();
      if (residue.atoms.empty()) continue;
      for (const gemmi::Atom& atom : residue.atoms) {
        column.experimental |=
            atom.b_iso < 0 || atom.b_iso > 100 || atom.aniso.nonzero() || atom.has_altloc();
        if (!atom.is_hydrogen()) column.constant_in_residues &= atom.b_iso == residue.atoms[0].b_iso;
      }
      column.values.push_back(central_atom(residue).b_iso);
      column.positions.push_back(central_atom(residue).pos);
    }
  }
  return column;
}

/// The correlation with the count of neighbours, in standard errors. Confidence rises towards the core
/// of a molecule; B and errors fall.
double rise_with_burial(const Column& column) {
  const PointGrid grid(column.positions, kBurialRadius);
  gemmi::Correlation correlation;
  for (std::size_t n = 0; n < column.values.size(); ++n) {
    int neighbours = 0;
    grid.for_neighbours(column.positions[n], [&](std::size_t, double) { ++neighbours; });
    correlation.add_point(neighbours, column.values[n]);
  }
  const double coefficient = correlation.coefficient();
  return std::isfinite(coefficient) ? coefficient * std::sqrt(correlation.n) : 0;
}

bool names_a_predictor(const gemmi::Structure& structure) {
  std::string text = structure.get_info("_struct.title");
  for (const std::string& remark : structure.raw_remarks) text += remark;
  for (const gemmi::SoftwareItem& software : structure.meta.software) text += software.name;
  text = gemmi::to_lower(text);
  const std::array words = {"plddt", "alphafold", "colabfold", "esmfold", "openfold", "rosettafold"};
  return std::ranges::any_of(words, [&](const char* word) { return text.find(word) != std::string::npos; });
}

/// B factors this small belong to crystals of atomic resolution, where
/// they differ from atom to atom, or were shifted down to a floor of 0 or 1.
bool is_small_enough_for_errors(const Column& column, const std::vector<double>& sorted) {
  const bool at_floor = sorted.front() < 0.1 || (sorted.front() == 1 && sorted[sorted.size() / 10] == 1);
  return !at_floor && sorted.front() < kReliableRms &&
         sorted[sorted.size() / 2] < (column.constant_in_residues ? 4 : kReliableRms);
}

}  // namespace

BColumn judge_b_column(const gemmi::Structure& structure) {
  if (structure.models.empty()) return BColumn::B;
  const Column column = read_column(structure.models[0]);
  if (column.experimental || column.values.size() < 3) return BColumn::B;
  std::vector<double> sorted = column.values;
  std::ranges::sort(sorted);
  const double highest = sorted.back();
  const double median = sorted[sorted.size() / 2];
  if (highest == sorted.front() || highest <= 0.3) return BColumn::B;

  const double rise = rise_with_burial(column);
  const bool tail_is_low = median - sorted.front() > highest - median;
  if (highest <= 1) return rise < (tail_is_low ? -3 : -1) ? BColumn::Rmsd : BColumn::Plddt;
  if (is_small_enough_for_errors(column, sorted) && structure.resolution == 0 &&
      rise < (tail_is_low ? -3 : 0))
    return BColumn::Rmsd;
  // Whatever the header says: a prediction that was converted already keeps its title.
  if (highest < kReliable) return BColumn::B;

  if (column.constant_in_residues) {
    if (highest > 90 && median > 85 && tail_is_low) return BColumn::Plddt;
    if (highest > 90 && median > kReliable && rise > -2) return BColumn::Plddt;
  }
  if (highest > 90 && median > 80 && tail_is_low && rise > -1) return BColumn::Plddt;
  const bool titled = names_a_predictor(structure) && structure.resolution == 0;
  const double rise_needed = titled ? 0 : column.constant_in_residues ? 3.5 : 5;
  return rise > rise_needed ? BColumn::Plddt : BColumn::B;
}

std::size_t convert_to_b(gemmi::Model& model, BColumn column, bool trim) {
  float highest = 0;
  for (const gemmi::CRA site : model.all()) highest = std::max(highest, site.atom->b_iso);
  const double to_percent = highest <= 1 ? 100 : 1;
  // The error is 1.5 Å at the limit of reliability, and 0.45 Å at full confidence.
  const auto rms = [&](double value) {
    return column == BColumn::Rmsd ? value
                                   : kReliableRms * std::exp(4 * (kReliable - value * to_percent) / 100);
  };
  // The allowance keeps a residue at 0.70, which no float is.
  const std::size_t trimmed = remove_residues(model, [&](const gemmi::Residue& residue) {
    return trim && rms(mean_b(residue)) > kReliableRms + 6e-5;
  });
  for (const gemmi::CRA site : model.all()) {
    const double b = 8 * gemmi::sq(std::numbers::pi * rms(site.atom->b_iso)) / 3;
    site.atom->b_iso = static_cast<float>(std::min(b, kLargestB));
    site.atom->aniso = {0, 0, 0, 0, 0, 0};
  }
  return trimmed;
}

}  // namespace sixfold
