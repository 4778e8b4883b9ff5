// The exact transform's matrix products on a CUDA card. The twin under gpu/ defines it.
#pragma once

#include <memory>

#include "sixfold/mr/transform/exact/products.hpp"

namespace sixfold::exact {

std::unique_ptr<ExactProducts> make_cuda_products(Engine& engine);

}  // namespace sixfold::exact
