// The matrix product on the host's threads.
#include <algorithm>

#include <hwy/aligned_allocator.h>

#include "host_kernels.hpp"
#include "sixfold/core/stopwatch.hpp"

namespace sixfold {
namespace exact {
namespace {

constexpr std::size_t kTileBlocks = 48;

/// Word is double for FP64, and a 32-bit integer for residues.
template <typename Word>
class HostProduct {
 public:
  HostProduct(const Operands& operands, ThreadPool& threads)
      : operands_(operands),
        threads_(threads),
        planes_(std::max(operands.moduli.count, 1)),
        columns_(operands.columns.size()),
        column_blocks_(columns_ / kHostBlock),
        packed_((column_blocks_ + kTileBlocks) * planes_ * kBlockWords) {}

  double run(const ExactProducts::Receiver& receive) {
    for (std::size_t first = 0; first < operands_.rows.size(); first += kTileBlocks * kHostBlock) {
      const std::size_t blocks = std::min(kTileBlocks, (operands_.rows.size() - first) / kHostBlock);
      sum_tile(&operands_.rows[first], blocks);
      if constexpr (kResidues) {
        receive(first, reconstruct(blocks));
      } else {
        receive(first, sums_);
      }
    }
    return product_seconds_;
  }

 private:
  static constexpr bool kResidues = std::is_integral_v<Word>;
  static constexpr std::size_t kBlockWords = kHostSteps<Word> * kHostBlock;

  /// The blocks of columns come first, and then those of the tile's rows.
  Word* packed(std::size_t block, std::size_t plane) {
    return &packed_[(block * planes_ + plane) * kBlockWords];
  }
  std::span<Word> sums(std::size_t block, std::size_t plane) {
    return {&sums_[(block * planes_ + plane) * kHostBlock * columns_], kHostBlock * columns_};
  }

  void sum_tile(const LinePair* rows, std::size_t blocks) {
    sums_.assign(blocks * planes_ * kHostBlock * columns_, 0);
    for (int position = 0; position < operands_.depth(); position += kHostDepth) {
      threads_.for_each(column_blocks_ + blocks, [&](std::size_t n) {
        const LinePair* pairs = n < column_blocks_ ? &operands_.columns[n * kHostBlock]
                                                   : rows + (n - column_blocks_) * kHostBlock;
        pack_block(operands_, pairs, position, packed(n, 0));
      });
      const bool nearly_full = (position / kHostDepth + 1) % (kLongestSum / kHostDepth) == 0;
      const Stopwatch watch;
      threads_.for_each(planes_ * blocks,
                        [&](std::size_t n) { add_row_block(n % blocks, n / blocks, nearly_full); });
      product_seconds_ += watch.seconds();
    }
  }

  void add_row_block(std::size_t block, std::size_t plane, bool nearly_full) {
    for (std::size_t n = 0; n < column_blocks_; ++n) {
      add_product(packed(column_blocks_ + block, plane), packed(n, plane),
                  &sums(block, plane)[n * kHostBlock], columns_);
    }
    if constexpr (kResidues) {
      if (!nearly_full) return;
      for (Word& sum : sums(block, plane)) sum = operands_.moduli.of[plane].reduce(sum);
    }
  }

  std::vector<double> reconstruct(std::size_t blocks) {
    const std::size_t per_block = kHostBlock * columns_;
    std::vector<double> values(blocks * per_block);
    threads_.for_each(blocks, [&](std::size_t block) {
      for (std::size_t n = 0; n < per_block; ++n) {
        values[block * per_block + n] = operands_.moduli.reconstruct(&sums(block, 0)[n], per_block);
      }
    });
    return values;
  }

  const Operands& operands_;
  ThreadPool& threads_;
  std::size_t planes_;
  std::size_t columns_;
  std::size_t column_blocks_;
  hwy::AlignedVector<Word> packed_;
  hwy::AlignedVector<Word> sums_;
  double product_seconds_ = 0;
};

}  // namespace
}  // namespace exact

double HostProducts::multiply(const exact::Operands& operands, const Receiver& receive) {
  if (operands.moduli.count == 0) return exact::HostProduct<double>(operands, threads_).run(receive);
  return exact::HostProduct<std::int32_t>(operands, threads_).run(receive);
}

}  // namespace sixfold
