// Names that overflow their columns in a PDB file's atom records.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <gemmi/model.hpp>

namespace sixfold::io {

/// Each is empty if it fits.
struct LongNames {
  std::string atom;
  std::string residue;
  std::string chain;
};

/// By how many columns an over-long name or number has pushed an atom's coordinates to the right.
std::size_t column_shift(std::string_view line);

/// Brings a shifted record back to its columns, with its names cut to fit. Empty if its fields cannot be told
/// apart.
std::optional<LongNames> remove_shift(std::string& line, std::size_t shift);

/// Column 21 holds either the first letter of a two-letter chain, or the fourth of a force field's residue.
/// Whether this record can only mean the former.
bool shows_two_letter_chain(std::string_view line);

/// Carries long names through gemmi's parser, as short ones that start with a tilde.
class NameAliases {
 public:
  /// False if there are too many.
  bool write(const LongNames& names, std::string& line);
  void restore(gemmi::Structure& structure) const;

 private:
  std::map<std::string, std::string> atoms_;
  std::map<std::string, std::string> residues_;
  std::map<std::string, std::string> chains_;
};

}  // namespace sixfold::io
