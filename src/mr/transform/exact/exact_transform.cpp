#include "sixfold/mr/transform/exact/exact_transform.hpp"

#include "separation.hpp"
#include "sixfold/compute/engine.hpp"
#include "sixfold/mr/transform/exact/cuda_products.hpp"
#include "sixfold/mr/transform/transform_steps.hpp"

namespace sixfold {
namespace {

exact::Moduli moduli_of(TransformMethod method) {
  return method.kind == TransformMethod::Kind::Int8 ? exact::make_moduli(method.moduli) : exact::Moduli();
}

/// Returns the seconds spent in matrix products.
template <typename Real>
double fill_table(const Body& body, const TransformGrid& grid, TransformMethod method, ThreadPool& threads,
                  ExactProducts* products, std::complex<Real>* table) {
  const exact::Separation separation(weighted_atoms(body, grid), grid, moduli_of(method), threads);
  HostProducts host(threads);
  return (products != nullptr ? *products : host)
      .multiply(separation.operands(), [&](std::size_t first_row, std::span<const double> sums) {
        separation.combine(first_row, sums, table, threads);
      });
}

}  // namespace

MolecularTransform compute_transform(const Body& body, const TransformGrid& grid, TransformMethod method,
                                     ThreadPool& threads, ExactProducts* products) {
  if (method.kind == TransformMethod::Kind::Fft) return transform_by_fft(body, grid, threads);
  MolecularTransform transform{grid, ZeroedVector<std::complex<float>>(grid.samples()),
                               body.ensemble_variance};
  fill_table(body, grid, method, threads, products, transform.values.data());
  normalise(transform, threads);
  return transform;
}

std::size_t count_scatterers(const Body& body) {
  std::size_t count = 0;
  for (const std::vector<Scatterer>& member : body.members) count += member.size();
  return count;
}

std::size_t exact_workspace_bytes(const TransformGrid& grid, std::size_t atoms, TransformMethod method) {
  if (method.kind == TransformMethod::Kind::Fft) return 0;
  const exact::ProductSize size = exact::largest_size(grid, atoms, moduli_of(method).count);
  return bytes_of_layout([&](MemoryLayout& layout) { return exact::CardLayout(layout, size); });
}

std::unique_ptr<ExactProducts> products_on([[maybe_unused]] Engine& engine, ThreadPool& threads) {
#ifdef SIXFOLD_CUDA
  if (engine.device().is_gpu()) return exact::make_cuda_products(engine);
#endif
  return std::make_unique<HostProducts>(threads);
}

ExactSums exact_sums(const Body& body, const TransformGrid& grid, TransformMethod method, ThreadPool& threads,
                     ExactProducts* products) {
  ExactSums sums{std::vector<std::complex<double>>(grid.samples())};
  sums.product_seconds = fill_table(body, grid, method, threads, products, sums.values.data());
  return sums;
}

}  // namespace sixfold
