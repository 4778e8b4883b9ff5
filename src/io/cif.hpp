// What the mmCIF readers for data and for models share.
#pragma once

#include <gemmi/cifdoc.hpp>

#include "input_file.hpp"
#include "lattice.hpp"

namespace sixfold::io {

gemmi::cif::Document parse_cif(const InputFile& file);
/// The values of the first of `tags` that the block has, in mmCIF's spelling or in that of core CIF.
std::vector<std::string> find_values(gemmi::cif::Block& block, std::initializer_list<const char*> tags);
StatedCrystal stated_crystal(gemmi::cif::Block& block);

}  // namespace sixfold::io
