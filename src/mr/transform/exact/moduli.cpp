#include <numeric>
#include <string>

#include "sixfold/core/errors.hpp"
#include "sixfold/mr/transform/exact/arithmetic.hpp"

namespace sixfold::exact {

Moduli make_moduli(int count) {
  if (count < kLeastModuli || count > kMostModuli) {
    throw InputError("--transform int8:" + std::to_string(count) + ": give from " +
                     std::to_string(kLeastModuli) + " to " + std::to_string(kMostModuli) + " moduli");
  }
  Moduli moduli;
  for (int candidate = 256; moduli.count < count; --candidate) {
    Modulus next;
    next.value = candidate;
    next.reciprocal = static_cast<std::int32_t>((std::int64_t{1} << 32) / candidate);
    next.limb_unit[0] = next.radix[0] = 1;
    for (int n = 1; n < kLimbs; ++n) next.limb_unit[n] = next.balanced(next.limb_unit[n - 1] * (1 << 20));
    for (int n = 0; n < moduli.count; ++n)
      next.radix[n + 1] = next.balanced(next.radix[n] * moduli.of[n].value);
    const int earlier = next.radix[moduli.count];
    if (std::gcd(earlier, candidate) != 1) continue;
    while (next.balanced(next.inverse * earlier) != 1) ++next.inverse;
    moduli.of[moduli.count++] = next;
  }
  return moduli;
}

}  // namespace sixfold::exact
