// The parsers behind read_model and read_sequence_mass.
#pragma once

#include <gemmi/model.hpp>

#include "input_file.hpp"
#include "lattice.hpp"
#include "sixfold/io/read_model.hpp"

namespace sixfold::io {

/// Reads past END, and infers missing elements. Says what it did in `result`.
gemmi::Structure parse_pdb(const InputFile& file, ModelFile& result);
ModelFile parse_model(const InputFile& file);
Mass parse_sequence_mass(const InputFile& file);

gemmi::Position centroid(const gemmi::Chain& chain);

}  // namespace sixfold::io
