// The exact transform's matrix products on a CUDA card. It is defined in gpu/, and only builds with CUDA have
// it.
#pragma once

#include <cstddef>
#include <memory>

#include "sixfold/mr/transform/exact/products.hpp"

namespace sixfold {

/// `workspace` is memory of that device, of at least `exact_workspace_bytes`, aligned to 256 bytes. It must
/// outlive the back end, and no earlier work may still be using it. The first call loads cuBLAS.
/// Throws ResourceError if the library is missing, and CardFault if the card fails.
std::unique_ptr<ExactProducts> make_cuda_products(int device, void* workspace, std::size_t bytes);

}  // namespace sixfold
