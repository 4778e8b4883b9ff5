// The part of a model's file that the user asks for.
#pragma once

#include <climits>
#include <string>
#include <vector>

namespace gemmi {
struct Structure;
}

namespace sixfold {

/// By the file's own numbers, with both ends.
struct ResidueRange {
  int first = INT_MIN;
  int last = INT_MAX;

  bool operator==(const ResidueRange&) const = default;
};

/// An empty list stands for all.
struct Selection {
  std::vector<std::string> chains;
  std::vector<ResidueRange> residues;

  bool is_everything() const { return chains.empty() && residues.empty(); }
};

/// Of every MODEL. Throws InputError, with the cause alone, for a chain or a range that holds nothing.
gemmi::Structure select_part(gemmi::Structure structure, const Selection& selection);

/// Like "chain=A+B,residues=10-200".
std::string setting_of(const Selection& selection);

}  // namespace sixfold
