// Cuts a trace where its contacts are fewest, or where a predictor is least sure.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <gemmi/math.hpp>

namespace sixfold {

struct AlignedErrors;

/// The least trace atoms in a domain: fewer neither fold by themselves nor can be placed.
inline constexpr std::size_t kLeastDomain = 40;

/// The indices of each compact domain's trace atoms. Those of small detached pieces are in none.
std::vector<std::vector<std::size_t>> find_domains(std::span<const gemmi::Vec3> trace, std::size_t most);
/// The same by a PAE, for points at their residues' central atoms in the file's frame.
std::vector<std::vector<std::size_t>> find_domains(const AlignedErrors& errors,
                                                   std::span<const gemmi::Vec3> residues, std::size_t most);

}  // namespace sixfold
