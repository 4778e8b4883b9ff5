// The SIMD loops of the host's matrix product.
#pragma once

#include "sixfold/mr/transform/exact/products.hpp"

namespace sixfold::exact {

/// The inner dimension is taken this many positions at a time, so that a block of columns stays in cache.
constexpr int kHostDepth = kAtomBlock * kTerms;
/// Rows and columns are packed in blocks of this many.
constexpr int kHostBlock = 32;
static_assert(kRowBlock % kHostBlock == 0 && kColumnBlock % kHostBlock == 0);

/// A word is a double, or two consecutive residues of 16 bits each, which is what SIMD multiplies fastest.
template <typename Word>
constexpr int kHostSteps = sizeof(Word) == sizeof(double) ? kHostDepth : kHostDepth / 2;

/// Forms kHostBlock rows of an operand from `position` on, as words [modulus][step][row].
void pack_block(const Operands& operands, const LinePair* rows, int position, double* words);
void pack_block(const Operands& operands, const LinePair* rows, int position, std::int32_t* words);

/// Adds the product of two packed blocks of one modulus to sums[row·stride + column].
void add_product(const double* rows, const double* columns, double* sums, std::size_t stride);
void add_product(const std::int32_t* rows, const std::int32_t* columns, std::int32_t* sums,
                 std::size_t stride);

}  // namespace sixfold::exact
