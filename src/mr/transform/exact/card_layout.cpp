#include <algorithm>

#include "separation.hpp"

namespace sixfold::exact {
namespace {

/// Tall FP64 tiles fill the card. INT8 has a product for each modulus to do that, and gains more from deep
/// tiles, which pass over its wide sums less often.
constexpr std::size_t kFp64Rows = 16384;
constexpr std::size_t kFp64Depth = 2048;
constexpr std::size_t kInt8Rows = 4096;
constexpr std::size_t kInt8Depth = 8192;
static_assert(kLongestSum % kInt8Depth == 0);

}  // namespace

CardLayout::CardLayout(MemoryLayout& layout, const ProductSize& size) {
  const bool int8 = size.moduli > 0;
  const std::size_t most_rows = int8 ? kInt8Rows : kFp64Rows;
  const std::size_t tiles = round_up(size.rows, most_rows) / most_rows;
  tile_rows = static_cast<int>(round_up(round_up(size.rows, tiles) / tiles, kRowBlock));
  tile_depth = static_cast<int>(std::min(size.atoms * kTerms, int8 ? kInt8Depth : kFp64Depth));

  const std::size_t element_bytes = int8 ? size.moduli : sizeof(double);
  library = layout.take<std::byte>(kLibraryBytes);
  rows = layout.take<LinePair>(size.rows);
  columns = layout.take<LinePair>(size.columns);
  waves = layout.take<double>(size.lines * size.atoms);
  gaussians = layout.take<double>(size.lines * size.elements * kTerms);
  element_of_strip = layout.take<int>(size.atoms / kStrip);
  row_tile = layout.take<std::byte>(element_bytes * tile_rows * tile_depth);
  column_tile = layout.take<std::byte>(element_bytes * size.columns * tile_depth);
  residue_sums = layout.take<std::int32_t>(size.columns * size.moduli * tile_rows);
  sums = layout.take<double>(size.columns * tile_rows);
}

CardLayout::CardLayout(MemoryLayout& layout, const Operands& operands)
    : CardLayout(layout, ProductSize{.rows = operands.rows.size(),
                                     .columns = operands.columns.size(),
                                     .lines = operands.waves.size() / operands.atoms(),
                                     .atoms = static_cast<std::size_t>(operands.atoms()),
                                     .elements = static_cast<std::size_t>(operands.elements),
                                     .moduli = operands.moduli.count}) {}

}  // namespace sixfold::exact
