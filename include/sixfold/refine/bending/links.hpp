// Sparse matrices, by rows.
#pragma once

namespace sixfold::kernels {

struct alignas(8) Link {
  int to;
  float weight;
};

struct LinkRows {
  const int* first;  ///< Of each row, and one past the last.
  const Link* links;
};

}  // namespace sixfold::kernels
