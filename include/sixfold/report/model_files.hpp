// The limits of PREFIX_model.pdb.
#pragma once

#include <string>

namespace gemmi {
struct Structure;
}

namespace sixfold {

/// What the PDB format cannot hold of `model`, like "the residue name A1LXK"; empty if it all fits.
std::string beyond_pdb_format(const gemmi::Structure& model);

}  // namespace sixfold
