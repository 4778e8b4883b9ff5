// What small steps cannot reach, read from the maps: other rotamers, and flipped peptides.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <gemmi/grid.hpp>

#include "sixfold/refine/restraints.hpp"

namespace sixfold::refine {

/// Over the whole cell, on one grid and one scale.
struct ModelMaps {
  const gemmi::Grid<float>& density;     ///< 2mFo − DFc.
  const gemmi::Grid<float>& difference;  ///< mFo − DFc.
};

/// A side chain or a peptide that was moved.
struct Rebuilt {
  std::vector<int> atoms;
  std::vector<Site> before;
  double support_before = 0;  ///< The maps' mean at those places, in units of the density's rms.
};

/// Moves side chains and peptides that lie outside their density to where there is more. The maps are those
/// of `sites`, from the working set alone; `structure` only names the atoms.
std::vector<Rebuilt> rebuild(const gemmi::Structure& structure, const Restraints& restraints,
                             const ModelMaps& maps, std::span<Site> sites);

/// Maps favour the model that phased them, so a change is judged after some cycles, by its own maps. Those
/// that have less support than before are put back. Returns how many stay.
int keep_supported(std::span<const Rebuilt> changes, const ModelMaps& maps, std::span<Site> sites);

struct ResidueFit {
  std::string residue;     ///< Like "A/TYR 58".
  double correlation = 0;  ///< Of the 2mFo − DFc map with the model's own, around its atoms.
  double mean_b = 0;
};

/// At most `count`, the worst first. Waters are left out.
std::vector<ResidueFit> worst_residues(const gemmi::Structure& structure, const ModelMaps& maps,
                                       std::size_t count);

}  // namespace sixfold::refine
