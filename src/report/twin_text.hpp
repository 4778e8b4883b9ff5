// A twin in words, and in the records of model files.
#pragma once

#include <string>

#include "sixfold/maps/model_fit.hpp"

namespace gemmi::cif {
struct Block;
}

namespace sixfold {

std::string law_name(const TwinDomain& domain);
/// Like "k,h,-l with fraction 0.31".
std::string domains_in_words(const TwinFit& twin);
/// Like "R-work 0.143, R-free 0.171".
std::string twinned_r_in_words(const TwinFit& twin);

/// The lines of REMARK 3, in the wwPDB's words.
std::vector<std::string> twin_remarks(const TwinFit& twin);
void add_twin_category(const TwinFit& twin, gemmi::cif::Block& block);

}  // namespace sixfold
