// The largest inputs that are read. Each limit is checked before the memory that it guards is taken.
#pragma once

#include <cstdint>

namespace sixfold::limits {

inline constexpr double max_cell_edge = 5000;  ///< In Å.
inline constexpr double min_cell_edge = 2;
inline constexpr double min_d_spacing = 0.2;
inline constexpr int max_index = 9999;
inline constexpr std::uint64_t max_reflections = 100'000'000;  ///< Rows of a file, before merging.
inline constexpr std::uint64_t max_columns = 1000;
inline constexpr std::uint64_t max_atoms = 10'000'000;  ///< In all MODELs, with MTRIX copies.
inline constexpr std::uint64_t max_models = 10'000;
inline constexpr std::uint64_t max_joined_chains = 1000;  ///< Of PDB files joined with END between.
inline constexpr double max_coordinate = 100'000;         ///< In Å.
inline constexpr std::uint64_t max_line_bytes = 1'000'000;

// Sizes of files, unpacked.
inline constexpr std::uint64_t max_data_bytes = 16'000'000'000;
inline constexpr std::uint64_t max_model_bytes = 3'000'000'000;
inline constexpr std::uint64_t max_sequence_bytes = 100'000'000;
inline constexpr std::uint64_t max_pae_bytes = 1'000'000'000;
/// A larger file is measured in a first pass that keeps nothing.
inline constexpr std::uint64_t large_file_bytes = 256'000'000;
/// For large files only. Real data shrink by a factor of 2 to 10.
inline constexpr std::uint64_t max_compression_ratio = 100;

}  // namespace sixfold::limits
