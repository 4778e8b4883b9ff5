#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <gemmi/model.hpp>
#include <gemmi/stats.hpp>

#include "sixfold/refine/rebuild.hpp"

namespace sixfold::refine {
namespace {

/// An atom's centre, and points 0.9 Å and 1.6 Å from it.
std::vector<gemmi::Position> points_round_atom() {
  std::vector<gemmi::Position> points;
  for (int i = 0; i < 27; ++i) {
    const int x = i / 9 - 1;
    const int y = i / 3 % 3 - 1;
    const int z = i % 3 - 1;
    if (x * x + y * y + z * z != 2) points.emplace_back(0.9 * x, 0.9 * y, 0.9 * z);
  }
  return points;
}

}  // namespace

std::vector<ResidueFit> worst_residues(const gemmi::Structure& structure, const ModelMaps& maps,
                                       std::size_t count) {
  const std::vector<gemmi::Position> points = points_round_atom();
  std::vector<ResidueFit> fits;
  for (const gemmi::Chain& chain : structure.first_model().chains) {
    for (const gemmi::Residue& residue : chain.residues) {
      if (residue.is_water()) continue;
      gemmi::Correlation correlation;
      gemmi::Variance b;
      for (const gemmi::Atom& atom : residue.atoms) {
        if (atom.is_hydrogen() || atom.occ <= 0) continue;
        b.add_point(atom.b_iso);
        for (const gemmi::Position& offset : points) {
          const gemmi::Fractional place = maps.density.unit_cell.fractionalize(atom.pos + offset);
          const double density = maps.density.trilinear_interpolation(place);
          correlation.add_point(density, density - 2 * maps.difference.trilinear_interpolation(place));
        }
      }
      if (!std::isfinite(correlation.coefficient())) continue;
      fits.push_back({fmt::format("{}/{} {}", chain.name, residue.name, residue.seqid.str()),
                      correlation.coefficient(), b.mean_x});
    }
  }
  std::ranges::stable_sort(fits, {}, &ResidueFit::correlation);
  fits.resize(std::min(count, fits.size()));
  return fits;
}

}  // namespace sixfold::refine
