// Crystals with a known answer, for tests, benchmarks and the demo.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sixfold/crystal/reflection_data.hpp"

namespace gemmi {
struct Structure;
}

namespace sixfold {

struct SimulatedComponent {
  int residues = 80;
  int copies = 1;
  double model_error = 0.4;  ///< The rms coordinate error of its search model, in Å.
  bool nucleic_acid = false;
  double hinge_deg = 0;    ///< If not zero: two domains, bent by this angle in the search model.
  bool predicted = false;  ///< The search model has pLDDT for B, and a misplaced tail of low confidence.
  int members = 1;         ///< MODELs in the search model, each with its own error.
  bool unrelated = false;  ///< The search model has another fold.
};

struct SimulationRecipe {
  std::uint64_t seed = 1;
  std::string space_group = "P 21 21 21";
  std::vector<SimulatedComponent> components{{}};
  std::optional<std::array<double, 6>> cell;  ///< By default, sized for `solvent_share`.
  double solvent_share = 0.55;
  double d_min = 2.5;
  double noise = 0.05;  ///< σ(I)/I of an average reflection at middle resolution.
  double anisotropic_b = 0;
  bool tncs = false;   ///< Copies come in sets that share an orientation.
  int tncs_order = 2;  ///< Each set is a run of so many, evenly spaced by a vector of its own.
  /// If not empty, these replace the run: fractional, from the first copy of each set to the others.
  std::vector<std::array<double, 3>> tncs_shifts;
  double tncs_angle_deg = 0;  ///< Each copy of a set is turned this far from the first.
  int ring = 1;               ///< Copies come in rings of so many, each about an axis of its own.
  double twin_fraction = 0;   ///< Needs a lattice with a twin law.
  bool ligand = false;        ///< Bound in the crystal, and absent from the search models.
  bool anomalous = false;     ///< Bijvoet pairs, with a heavy atom in the crystal.
  bool free_flags = true;
  std::vector<std::string> twin_laws;  ///< Like "k,h,-l". Each takes `twin_fraction`. By default, the first.
  /// The group that the data are merged in, unless empty: a subgroup, or a supergroup that a perfect twin
  /// mimics.
  std::string merge_in;
  /// With a supergroup: further copies obey its operators, but for a rigid move of this many Å rms.
  std::optional<double> ncs_offset;
};

struct SimulatedCrystal {
  ReflectionData data;                          ///< Intensities, with bulk solvent and noise.
  std::shared_ptr<gemmi::Structure> structure;  ///< The truth, with cell and group.
  /// One for each component, moved at random, with no cell.
  std::vector<std::shared_ptr<gemmi::Structure>> search_models;
  /// The search models in their true places, with cell and group: what `validate` takes.
  std::shared_ptr<gemmi::Structure> placed_model;
  std::optional<gemmi::Position> ligand_centre;
  std::optional<gemmi::Position> heavy_atom;
};

/// Throws InputError for a recipe that cannot be met.
SimulatedCrystal simulate_crystal(const SimulationRecipe& recipe);

/// The data of a crystal whose structure may have been changed since. They come from gemmi's density and FFT,
/// and share no code with the search, so that tests which use them are independent of it.
ReflectionData diffract(const SimulatedCrystal& crystal, const SimulationRecipe& recipe);

struct SimulatedFiles {
  std::filesystem::path data;                        ///< PREFIX.mtz
  std::filesystem::path truth;                       ///< PREFIX_truth.pdb
  std::filesystem::path placed_model;                ///< PREFIX_placed.pdb
  std::filesystem::path sequence;                    ///< PREFIX.fasta
  std::vector<std::filesystem::path> search_models;  ///< PREFIX_search.pdb, PREFIX_search2.pdb, …
};
/// Replaces the user's files only with `overwrite`. Throws InputError or ResourceError.
SimulatedFiles write_simulation(const SimulatedCrystal& crystal, const std::filesystem::path& prefix,
                                bool overwrite = false);

}  // namespace sixfold
