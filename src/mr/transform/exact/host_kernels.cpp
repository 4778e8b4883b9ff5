// Lanes run along the columns, and each sum is taken in order with no fused operation, so the width of a
// vector cannot change it.
#include "host_kernels.hpp"

// These add compile time, and nothing that these loops use.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sixfold::exact::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

void pack_doubles(const Operands& operands, const LinePair* rows, int position, double* words) {
  for (int step = 0; step < kHostDepth; step += kStrip) {
    for (int row = 0; row < kHostBlock; ++row) {
      const RowRun run(operands.lines(), rows[row], position + step);
      for (int n = 0; n < kStrip; ++n) words[(step + n) * kHostBlock + row] = run[n];
    }
  }
}

/// The loops have fixed lengths and local arrays, which lets the compiler vectorise the shared arithmetic.
void pack_residues(const Operands& operands, const LinePair* rows, int position, std::int32_t* words) {
  constexpr int kCount = kStrip * kHostBlock;
  for (int step = 0; step < kHostDepth; step += kStrip) {
    // The even positions, and then the odd.
    double values[kCount];
    for (int row = 0; row < kHostBlock; ++row) {
      const RowRun run(operands.lines(), rows[row], position + step);
      for (int n = 0; n < kStrip / 2; ++n) {
        values[n * kHostBlock + row] = run[2 * n];
        values[kCount / 2 + n * kHostBlock + row] = run[2 * n + 1];
      }
    }
    std::int32_t limbs[kLimbs][kCount];
    for (int n = 0; n < kCount; ++n)
      split_into_limbs(values[n], limbs[0][n], limbs[1][n], limbs[2][n], limbs[3][n]);
    for (int plane = 0; plane < operands.moduli.count; ++plane) {
      const Modulus modulus = operands.moduli.of[plane];
      std::int32_t* pairs = words + (plane * kHostSteps<std::int32_t> + step / 2) * kHostBlock;
      for (int n = 0; n < kCount / 2; ++n) {
        const int m = n + kCount / 2;
        pairs[n] = (modulus.residue(limbs[0][n], limbs[1][n], limbs[2][n], limbs[3][n]) & 0xFFFF) +
                   modulus.residue(limbs[0][m], limbs[1][m], limbs[2][m], limbs[3][m]) * 0x10000;
      }
    }
  }
}

template <typename Tag, typename Vector>
HWY_INLINE Vector word_product(Tag tag, Vector a, Vector b) {
  if constexpr (hwy::IsFloat<hn::TFromD<Tag>>()) {
    return hn::Mul(a, b);
  } else {
    const hn::Repartition<std::int16_t, Tag> halves;
    return hn::WidenMulPairwiseAdd(tag, hn::BitCast(halves, a), hn::BitCast(halves, b));
  }
}

/// Four rows by two vectors of columns are summed in registers.
template <typename Word>
void add_block(const Word* rows, const Word* columns, Word* sums, std::size_t stride) {
  constexpr int kRows = 4;
  const hn::CappedTag<Word, kHostBlock / 2> tag;
  const int lanes = static_cast<int>(hn::Lanes(tag));
  for (int column = 0; column < kHostBlock; column += 2 * lanes) {
    for (int row = 0; row < kHostBlock; row += kRows) {
      decltype(hn::Zero(tag)) totals[2 * kRows];
#pragma GCC unroll 8
      for (int n = 0; n < 2 * kRows; ++n) totals[n] = hn::Zero(tag);
      for (int at = 0; at < kHostSteps<Word> * kHostBlock; at += kHostBlock) {
#pragma GCC unroll 8
        for (int n = 0; n < 2 * kRows; ++n) {
          totals[n] = hn::Add(totals[n], word_product(tag, hn::Set(tag, rows[at + row + n / 2]),
                                                      hn::LoadU(tag, columns + at + column + n % 2 * lanes)));
        }
      }
#pragma GCC unroll 8
      for (int n = 0; n < 2 * kRows; ++n) {
        Word* sum = sums + (row + n / 2) * stride + column + n % 2 * lanes;
        hn::StoreU(hn::Add(hn::LoadU(tag, sum), totals[n]), tag, sum);
      }
    }
  }
}

}  // namespace sixfold::exact::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sixfold::exact {

HWY_EXPORT(pack_doubles);
HWY_EXPORT(pack_residues);

void pack_block(const Operands& operands, const LinePair* rows, int position, double* words) {
  HWY_DYNAMIC_DISPATCH(pack_doubles)(operands, rows, position, words);
}

void pack_block(const Operands& operands, const LinePair* rows, int position, std::int32_t* words) {
  HWY_DYNAMIC_DISPATCH(pack_residues)(operands, rows, position, words);
}

void add_product(const double* rows, const double* columns, double* sums, std::size_t stride) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(add_block<double>)(rows, columns, sums, stride);
}

void add_product(const std::int32_t* rows, const std::int32_t* columns, std::int32_t* sums,
                 std::size_t stride) {
  HWY_EXPORT_AND_DYNAMIC_DISPATCH_T(add_block<std::int32_t>)(rows, columns, sums, stride);
}

}  // namespace sixfold::exact
#endif
