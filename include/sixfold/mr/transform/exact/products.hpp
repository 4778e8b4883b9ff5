// The matrix product behind the exact transform, and the back ends that compute it.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "sixfold/compute/memory_layout.hpp"
#include "sixfold/mr/transform/exact/arithmetic.hpp"
#include "sixfold/mr/transform/transform.hpp"

namespace sixfold {

class Engine;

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

/// A card's tiles and arrays. They follow from the size alone.
struct CardLayout {
  CardLayout(MemoryLayout& layout, const ProductSize& size);
  CardLayout(MemoryLayout& layout, const Operands& operands);

  /// What cuBLAS wants on the cards that want the most.
  static constexpr std::size_t kLibraryBytes = std::size_t{32} << 20U;

  int tile_rows = 0;
  int tile_depth = 0;
  std::byte* library;
  LinePair* rows;
  LinePair* columns;
  double* waves;
  double* gaussians;
  int* element_of_strip;
  void* row_tile;              ///< [modulus][row][position], as bytes; or one plane of doubles.
  void* column_tile;           ///< Likewise.
  std::int32_t* residue_sums;  ///< [modulus][row][column]
  double* sums;                ///< [row][column]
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

/// On a GPU it works in the engine, which needs `exact_workspace_bytes`, and the first call loads cuBLAS: it
/// throws ResourceError if that is missing. On a CPU card it works in the host's memory, on `threads`.
std::unique_ptr<ExactProducts> products_on(Engine& engine, ThreadPool& threads);

}  // namespace sixfold
