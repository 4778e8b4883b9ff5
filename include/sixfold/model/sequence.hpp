// The chains that a crystal is known to hold.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sixfold/crystal/contents.hpp"

namespace sixfold {

struct Sequence {
  std::vector<std::string> residues;  ///< Like "ALA", "U" or "DT". Empty where the residue is unknown.
  Mass mass;

  bool is_nucleic_acid() const { return mass.nucleic_acid > 0; }
};

/// Nothing if there are none.
inline std::optional<Mass> total_mass(std::span<const Sequence> sequences) {
  std::optional<Mass> total;
  for (const Sequence& sequence : sequences) total = total.value_or(Mass()) + sequence.mass;
  return total;
}

}  // namespace sixfold
