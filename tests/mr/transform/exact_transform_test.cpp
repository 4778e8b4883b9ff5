#include "sixfold/mr/transform/exact/exact_transform.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <hwy/targets.h>

#include "model/molecules.hpp"
#include "sixfold/compute/gpu_device.hpp"
#include "sixfold/core/errors.hpp"
#include "sixfold/mr/transform/exact/products.hpp"
#include "support/engines.hpp"
#include "yardsticks/direct_sum.hpp"

namespace sixfold::test {
namespace {

using Kind = TransformMethod::Kind;

double error_of(const Body& body, const TransformGrid& grid, const DirectSums& reference,
                TransformMethod method) {
  ThreadPool threads(2);
  return reference.largest_error(exact_sums(body, grid, method, threads, nullptr).values);
}

/// Checks the layout that a card would use for what it is given.
class LayoutCheck final : public ExactProducts {
 public:
  double multiply(const exact::Operands& operands, const Receiver& /*receive*/) override {
    MemoryLayout memory;
    const exact::CardLayout layout(memory, operands);
    bytes = memory.bytes();
    CHECK(layout.tile_depth % 16 == 0);
    CHECK(layout.tile_rows % exact::kRowBlock == 0);
    return 0;
  }
  std::size_t bytes = 0;
};

/// Every term of an atom adds the same product to a sum, and there are 400,000 of them.
Body heap_of_atoms() {
  Body body;
  body.members = {std::vector<Scatterer>(80000, {{0.7, -0.4, 0.9}})};
  return body;
}
constexpr TransformGrid kTinyGrid{{20, 20, 20}, {2, 2, 2}, 20};

void require_gpu() {
  const GpuCensus census = count_gpus();
  if (census.count == 0) SKIP("no GPU: " << census.why_none);
}

/// Twice in one workspace, so that the second time it holds leftovers.
ExactSums sums_on_gpu(const Body& body, const TransformGrid& grid, TransformMethod method,
                      ThreadPool& threads) {
  EngineOn on(make_gpu_device(0), exact_workspace_bytes(grid, count_scatterers(body), method));
  const std::unique_ptr<ExactProducts> products = products_on(on.engine, threads);
  const ExactSums first = exact_sums(body, grid, method, threads, products.get());
  ExactSums second = exact_sums(body, grid, method, threads, products.get());
  CHECK((first.values == second.values));
  return second;
}

TEST_CASE("residues reconstruct the integer that they came from") {
  const exact::Moduli all = exact::make_moduli(20);
  CHECK(all.of[0].value == 256);
  CHECK(all.of[19].value == 173);
  Random random(1);
  for (int count = 2; count <= 20; ++count) {
    const exact::Moduli moduli = exact::make_moduli(count);
    double limit = 0.5;
    for (int n = 0; n < count; ++n) limit *= moduli.of[n].value;
    limit = std::min(limit * (1 - 1e-14) - 1, 0x1p78);
    double worst = 0;
    bool fits_a_byte = true;
    for (int trial = 0; trial < 500; ++trial) {
      const double value = limit * (trial < 2 ? 2 * trial - 1 : std::pow(random.uniform(-1, 1), 9));
      std::array<std::int32_t, 4> limbs{};
      exact::split_into_limbs(value, limbs[0], limbs[1], limbs[2], limbs[3]);
      std::vector<std::int32_t> sums;
      for (const exact::Modulus& modulus : std::span(moduli.of, count)) {
        const std::int32_t residue = modulus.residue(limbs[0], limbs[1], limbs[2], limbs[3]);
        fits_a_byte &= residue >= -128 && residue <= 127;
        // As large as a sum of products can be.
        sums.push_back(residue + (trial % 3 - 1) * ((1 << 30) / modulus.value * modulus.value));
      }
      worst = std::max(worst, std::abs((moduli.reconstruct(sums.data(), 1) - std::rint(value)) / value));
    }
    CAPTURE(count);
    CHECK(fits_a_byte);
    CHECK(worst <= (count <= 6 ? 0 : 1e-15));
  }
}

TEST_CASE("against a long-double direct sum, the error falls steadily with the moduli") {
  const Body body = body_of(globule(25));
  const TransformGrid grid = transform_grid(body, 4);
  ThreadPool threads(2);
  const DirectSums reference(body, grid, 400, threads);
  CHECK(error_of(body, grid, reference, {Kind::Fp64}) < 1e-14);
  double previous = 1;
  for (int moduli = 2; moduli <= 20; ++moduli) {
    const double error = error_of(body, grid, reference, {Kind::Int8, moduli});
    CAPTURE(moduli, previous);
    // A modulus adds four bits, until the factors' own round-off is all that is left.
    CHECK(error < (moduli <= 12 ? previous / 8 : 1e-13));
    previous = error;
  }
}

TEST_CASE("an inner dimension beyond 2^17 does not overflow, even if every term is alike") {
  const Body body = heap_of_atoms();
  ThreadPool threads(2);
  CHECK(error_of(body, kTinyGrid, DirectSums(body, kTinyGrid, 10, threads), {Kind::Int8, 16}) < 1e-13);
}

TEST_CASE("the exact routes give the table that the FFT route gives") {
  gemmi::Structure structure = globule(30);
  structure.models.push_back(structure.models[0]);
  Random random(2);
  for (const gemmi::CRA site : structure.models[1].all())
    site.atom->pos += gemmi::Position(random_direction(random));
  const Body body = body_of(structure);
  const TransformGrid grid = transform_grid(body, 3);
  ThreadPool threads(2);
  const MolecularTransform sampled = compute_transform(body, grid, {}, threads, nullptr);
  const TransformMethod method = GENERATE(TransformMethod{Kind::Fp64}, TransformMethod{Kind::Int8, 5});
  const MolecularTransform summed = compute_transform(body, grid, method, threads, nullptr);
  CHECK(summed.ensemble_variance == sampled.ensemble_variance);
  double difference = 0;
  double power = 0;
  Random directions(3);
  for (int n = 0; n < 5000; ++n) {
    const gemmi::Vec3 q = random_direction(directions) * std::cbrt(directions.uniform()) / grid.d_min;
    const std::complex<double> value = interpolate(summed, {q.x, q.y, q.z});
    difference += std::norm(value - interpolate(sampled, {q.x, q.y, q.z}));
    power += std::norm(value);
  }
  CHECK(std::sqrt(difference / power) < 0.005);
}

TEST_CASE("the sums have the same bits with any threads and instruction set") {
  const Body body = body_of(globule(25));
  const TransformGrid grid = transform_grid(body, 3);
  const TransformMethod method = GENERATE(TransformMethod{Kind::Fp64}, TransformMethod{Kind::Int8, 3});
  ThreadPool one(1);
  ThreadPool three(3);
  const ExactSums expected = exact_sums(body, grid, method, one, nullptr);
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target | HWY_STATIC_TARGET);
    CAPTURE(hwy::TargetName(target));
    CHECK((exact_sums(body, grid, method, three, nullptr).values == expected.values));
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_CASE("the planned workspace holds what a card lays out, with any mix of elements") {
  Body body = body_of(globule(25));
  const int elements = GENERATE(1, 90);
  for (int n = 0; n < 200; ++n) body.members[0][n].element = gemmi::Element(1 + n % elements).elem;
  const TransformGrid grid = transform_grid(body, 1.5);
  ThreadPool threads(1);
  for (const TransformMethod method : {TransformMethod{Kind::Fp64}, {Kind::Int8, 2}, {Kind::Int8, 20}}) {
    LayoutCheck card;
    exact_sums(body, grid, method, threads, &card);
    CHECK(card.bytes > 0);
    CHECK(card.bytes <= exact_workspace_bytes(grid, count_scatterers(body), method));
  }
  CHECK(exact_workspace_bytes(grid, 200, {}) == 0);
  CHECK_THROWS_AS(exact_workspace_bytes(grid, 200, {Kind::Int8, 1}), InputError);
  CHECK_THROWS_AS(compute_transform(body, grid, {Kind::Int8, 21}, threads, nullptr), InputError);
}

TEST_CASE("a GPU gives the CPU's bits in INT8, and the direct sum in FP64", "[gpu]") {
  require_gpu();
  ThreadPool threads(available_threads());
  // Several tiles of rows; then several tiles deep; then deep enough for the sums to be reduced.
  const Body small = body_of(globule(25));
  const Body deep = body_of(globule(250));
  const Body heap = heap_of_atoms();
  for (const auto& [body, grid] : {std::pair{&small, TransformGrid{{70, 160, 150}, {37, 82, 77}, 2}},
                                   {&deep, transform_grid(deep, 8)},
                                   {&heap, kTinyGrid}}) {
    CAPTURE(count_scatterers(*body));
    for (const int moduli : {2, 7, 16, 20}) {
      CAPTURE(moduli);
      const TransformMethod method{Kind::Int8, moduli};
      CHECK((sums_on_gpu(*body, grid, method, threads).values ==
             exact_sums(*body, grid, method, threads, nullptr).values));
    }
    const DirectSums reference(*body, grid, 100, threads);
    CHECK(reference.largest_error(sums_on_gpu(*body, grid, {Kind::Fp64}, threads).values) < 1e-13);
  }
}

}  // namespace
}  // namespace sixfold::test
