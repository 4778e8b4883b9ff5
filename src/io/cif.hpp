// What the mmCIF readers for data and for models share.
#pragma once

#include <gemmi/cifdoc.hpp>

#include "input_file.hpp"
#include "lattice.hpp"

namespace sixfold::io {

gemmi::cif::Document parse_cif(const InputFile& file);
StatedCrystal stated_crystal(gemmi::cif::Block& block);

}  // namespace sixfold::io
