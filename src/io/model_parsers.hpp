// The parsers behind read_model and read_sequences.
#pragma once

#include <gemmi/model.hpp>

#include "input_file.hpp"
#include "lattice.hpp"
#include "sixfold/io/read_model.hpp"

namespace sixfold::io {

/// Reads past END, and infers missing elements. Says what it did in `result`.
gemmi::Structure parse_pdb(const InputFile& file, ModelFile& result);
ModelFile parse_model(const InputFile& file);
std::vector<Sequence> parse_sequences(const InputFile& file);

/// The residue that a force field may mean by `name`; empty if none has that name.
std::string_view standard_residue_name(std::string_view name);
/// Gives the residues that have a force field's names, and the heavy atoms of such a file, the PDB's.
void standardise_names(gemmi::Structure& structure, ModelFile& result);

/// A few atoms far from the rest would make the model's box, and so its transform, enormous.
void remove_stray_atoms(gemmi::Structure& structure, ModelFile& result);
void warn_of_doubled_chains(const gemmi::Model& model, ModelFile& result);

gemmi::Position centroid(const gemmi::Chain& chain);

}  // namespace sixfold::io
