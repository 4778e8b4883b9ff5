// The limits of PREFIX_model.pdb.
#pragma once

#include <string>
#include <vector>

#include "sixfold/job/remarks.hpp"

namespace gemmi {
struct Structure;
}

namespace sixfold {

struct Result;

/// What the PDB format cannot hold of `model`, like "the residue name A1LXK"; empty if it all fits.
std::string beyond_pdb_format(const gemmi::Structure& model);

/// A warning for each model of `result` that is written as mmCIF alone.
std::vector<Warning> missing_pdb_files(const Result& result);

}  // namespace sixfold
