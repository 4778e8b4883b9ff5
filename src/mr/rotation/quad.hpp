// Four floats that the compiler keeps in one register. The width is fixed, so sums have a fixed order.
#pragma once

#include <cstddef>

namespace sixfold::harmonics {

using Quad = float __attribute__((vector_size(16)));

inline constexpr int kLanes = 4;

constexpr std::size_t quads_for(std::size_t floats) { return (floats + kLanes - 1) / kLanes; }

inline float total(Quad x) { return (x[0] + x[1]) + (x[2] + x[3]); }

}  // namespace sixfold::harmonics
