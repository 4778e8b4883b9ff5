// Target geometry that needs no library: the amino acids, MSE, RNA, DNA and their links.
#pragma once

#include <string>

#include <gemmi/chemcomp.hpp>

namespace sixfold::refine {

/// Without hydrogens, and as it is within a chain. Null for any other residue.
const gemmi::ChemComp* standard_residue(const std::string& name);

enum class StandardLink { Trans, Cis, ProlineTrans, ProlineCis, Phosphodiester, Disulfide };
const gemmi::Restraints& standard_link(StandardLink link);

/// Dictionaries describe free monomers. These are the changes to the one before the link (`side` 0) or after
/// it.
void adapt_to_link(gemmi::Restraints& monomer, StandardLink link, int side);

}  // namespace sixfold::refine
