// Turns a residue into another, with only the atoms whose places the two are likely to share.
#pragma once

#include <string>

#include <gemmi/model.hpp>

namespace sixfold {

/// A changed side chain is cut at its γ atom (Schwarzenbacher et al. 2004), unless the two have one shape. A
/// changed base keeps its rings if both are purines, or both pyrimidines.
void mutate(gemmi::Residue& residue, const std::string& name);

}  // namespace sixfold
