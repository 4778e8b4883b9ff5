// Predicted models, whose B column holds a confidence: the higher, the better.
#include <algorithm>
#include <cmath>
#include <numbers>

#include <gemmi/stats.hpp>
#include <gemmi/util.hpp>

#include "point_grid.hpp"
#include "preparation.hpp"

namespace sixfold {
namespace {

constexpr double kReliable = 70;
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
/// of a molecule, and B falls.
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

}  // namespace

bool holds_plddt(const gemmi::Structure& structure) {
  if (structure.models.empty()) return false;
  const Column column = read_column(structure.models[0]);
  if (column.experimental || column.values.size() < 3) return false;
  std::vector<double> sorted = column.values;
  std::ranges::sort(sorted);
  const double highest = sorted.back();
  const double median = sorted[sorted.size() / 2];
  if (highest == sorted.front()) return false;
  if (highest <= 1) return highest > 0.3;
  // Whatever the header says: a prediction that was converted already keeps its title.
  if (highest < kReliable) return false;

  const double rise = rise_with_burial(column);
  const bool tail_is_low = median - sorted.front() > highest - median;
  if (column.constant_in_residues) {
    if (highest > 90 && median > 85 && tail_is_low) return true;
    if (highest > 90 && median > kReliable && rise > -2) return true;
  }
  if (highest > 90 && median > 80 && tail_is_low && rise > -1) return true;
  if (names_a_predictor(structure) && structure.resolution == 0) return rise > 0;
  return rise > (column.constant_in_residues ? 3.5 : 5);
}

std::size_t convert_plddt(gemmi::Model& model, bool trim) {
  float highest = 0;
  for (const gemmi::CRA site : model.all()) highest = std::max(highest, site.atom->b_iso);
  const double to_percent = highest <= 1 ? 100 : 1;
  // The allowance keeps a residue at 0.70, which no float is.
  const std::size_t trimmed = remove_residues(model, [&](const gemmi::Residue& residue) {
    return trim && mean_b(residue) * to_percent < kReliable - 1e-3;
  });
  // The error is 1.5 Å at the limit of reliability, and 0.45 Å at full confidence.
  for (const gemmi::CRA site : model.all()) {
    const double rms = 1.5 * std::exp(4 * (kReliable - site.atom->b_iso * to_percent) / 100);
    site.atom->b_iso = static_cast<float>(std::min(8 * gemmi::sq(std::numbers::pi * rms) / 3, kLargestB));
  }
  return trimmed;
}

}  // namespace sixfold
