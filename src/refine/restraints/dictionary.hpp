// Where each kind of residue gets its targets: the user's files, the built-in table, or a monomer library.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <span>
#include <string>

#include <gemmi/monlib.hpp>

namespace sixfold::refine {

struct Dictionary {
  enum class Source { File, BuiltIn, Library };
  struct Origin {
    Source source;
    std::string file;
  };

  gemmi::MonLib entries;
  std::map<std::string, Origin> origins;  ///< Of each monomer in `entries`.
};

/// A file may redefine a standard residue, and a library does not. Throws InputError, naming the file.
Dictionary read_dictionary(std::span<const std::filesystem::path> paths, const std::set<std::string>& wanted);

}  // namespace sixfold::refine
