// The matrix product behind the exact transform, and the back ends that compute it.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "sixfold/mr/transform/exact/arithmetic.hpp"
#include "sixfold/mr/transform/transform.hpp"

namespace sixfold {
namespace exact {

/// Rows, columns and atoms are padded with zeros to multiples of these, as tensor cores and SIMD want.
constexpr int kRowBlock = 32;
constexpr int kColumnBlock = 32;
constexpr int kAtomBlock = 64;

/// The product Σ_p row[p]·column[p], for every row and column.
struct Operands {
  std::vector<LinePair> rows;
  std::vector<LinePair> columns;
  ZeroedVector<double> waves;
  std::vector<double> gaussians;
  std::vector<int> element_of_strip;
  int elements = 0;
  /// With no moduli the product is taken in FP64. With some, each element is rounded to an integer; the lines
  /// are scaled so that no sum reaches half the product of the moduli.
  Moduli moduli;

  int atoms() const { return static_cast<int>(element_of_strip.size()) * kStrip; }
  int depth() const { return atoms() * kTerms; }
  LinesView lines() const {
    return {waves.data(), gaussians.data(), element_of_strip.data(), atoms(), elements};
  }
};

/// How many of each thing a product has, or has at most.
struct ProductSize {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t lines = 0;
  std::size_t atoms = 0;
  std::size_t elements = 0;
  int moduli = 0;
};

/// A card's tiles, and the byte offsets of its arrays in its workspace. They follow from the size alone.
struct CardLayout {
  explicit CardLayout(const ProductSize& size);
  explicit CardLayout(const Operands& operands);

  static constexpr std::size_t kAlignment = 256;
  /// What cuBLAS wants on the cards that want the most.
  static constexpr std::size_t kLibraryBytes = std::size_t{32} << 20U;

  int tile_rows = 0;
  int tile_depth = 0;
  std::size_t library = 0;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t waves = 0;
  std::size_t gaussians = 0;
  std::size_t element_of_strip = 0;
  std::size_t row_tile = 0;      ///< [modulus][row][position], as bytes; or one plane of doubles.
  std::size_t column_tile = 0;   ///< Likewise.
  std::size_t residue_sums = 0;  ///< [modulus][row][column], as 32-bit integers.
  std::size_t sums = 0;          ///< [row][column], as doubles.
  std::size_t bytes = 0;
};

}  // namespace exact

/// One thread uses a back end at a time.
class ExactProducts {
 public:
  /// Receives whole rows of the product, from `first_row` on, in multiples of kRowBlock.
  using Receiver = std::function<void(std::size_t first_row, std::span<const double> sums)>;

  virtual ~ExactProducts() = default;
  /// Returns the seconds spent in matrix products alone, without forming operands or reconstructing.
  virtual double multiply(const exact::Operands& operands, const Receiver& receive) = 0;
};

/// The bytes depend on neither the thread count nor the instruction set.
class HostProducts final : public ExactProducts {
 public:
  explicit HostProducts(ThreadPool& threads) : threads_(threads) {}
  double multiply(const exact::Operands& operands, const Receiver& receive) override;

 private:
  ThreadPool& threads_;
};

}  // namespace sixfold
