// A predictor's estimate of each residue's error when the model is aligned on another (PAE).
#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <gemmi/math.hpp>

namespace gemmi {
struct Structure;
}

namespace sixfold {

struct ErrorMatrix {
  std::size_t size = 0;
  std::vector<float> values;  ///< In Å, row by row.
  /// The chain and residue number of each row, if the file says. Then a ligand or a modified residue may have
  /// a row for each atom.
  std::vector<std::pair<std::string, int>> tokens;
};

/// A row is known by where its residue lies, which outlasts selection, trimming and renumbering.
struct AlignedErrors {
  ErrorMatrix matrix;
  std::vector<gemmi::Vec3> positions;  ///< Of each polymer residue's central atom, in the file's frame.
  std::vector<std::size_t> rows;       ///< Of each of those.
};

/// Throws InputError, with the cause alone, unless the matrix is that of the whole `prediction`.
AlignedErrors match_to_residues(ErrorMatrix matrix, const gemmi::Structure& prediction);

}  // namespace sixfold
