#include "sixfold/mr/transform/transform.hpp"

#include <cstring>
#include <numbers>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <gemmi/it92.hpp>

#include "model/molecules.hpp"

namespace sixfold::test {
namespace {

std::complex<double> direct_sum(const Body& body, const gemmi::Vec3& q) {
  const double stol2 = q.length_sq() / 4;
  std::complex<double> sum = 0;
  for (const std::vector<Scatterer>& member : body.members) {
    for (const Scatterer& atom : member) {
      const double f = gemmi::IT92<double>::get(atom.element, 0).calculate_sf(stol2);
      sum += std::polar(atom.occupancy * f * std::exp(-atom.b * stol2),
                        2 * std::numbers::pi * q.dot(atom.position));
    }
  }
  return sum;
}

/// The relative rms error of interpolated values on a sphere, after one real scale factor.
double error_on_sphere(const Body& body, const MolecularTransform& transform, double d) {
  Random random(7);
  double product = 0;
  double table_power = 0;
  double exact_power = 0;
  for (int n = 0; n < 100; ++n) {
    const gemmi::Vec3 q = random_direction(random) / d;
    const std::complex<double> value = interpolate(transform, {q.x, q.y, q.z});
    const std::complex<double> exact = direct_sum(body, q);
    product += (value * std::conj(exact)).real();
    table_power += std::norm(value);
    exact_power += std::norm(exact);
  }
  return product > 0 ? std::sqrt(1 - product * product / (table_power * exact_power)) : 1;
}

double mean_square_on_sphere(const MolecularTransform& transform, double d) {
  constexpr int kDirections = 20000;
  Random random(8);
  double sum = 0;
  for (int n = 0; n < kDirections; ++n) {
    const gemmi::Vec3 q = random_direction(random) / d;
    sum += std::norm(interpolate(transform, {q.x, q.y, q.z}));
  }
  return sum / kDirections;
}

TEST_CASE("the transform agrees with direct summation, and has a mean square of 1") {
  const auto [residues, d_min] = GENERATE(std::pair{90, 2.0}, std::pair{90, 6.0}, std::pair{12, 1.2});
  const Body body = body_of(globule(residues));
  ThreadPool threads(2);
  const MolecularTransform transform = transform_by_fft(body, transform_grid(body, d_min), threads);
  for (const double d : {d_min, 1.13 * d_min, 1.5 * d_min, 2.2 * d_min, 15.0}) {
    CAPTURE(residues, d_min, d);
    // At 15 Å the shape's transform has its first minima, and the scale varies within a cell.
    CHECK(error_on_sphere(body, transform, d) < (d < 15 ? 0.02 : 0.04));
    CHECK(std::abs(mean_square_on_sphere(transform, d) - 1) < 0.08);
  }
}

TEST_CASE("the transform has the same bytes for any thread count") {
  const Body body = body_of(globule(40));
  const TransformGrid grid = transform_grid(body, 3);
  ThreadPool one(1);
  ThreadPool five(5);
  const MolecularTransform serial = transform_by_fft(body, grid, one);
  const MolecularTransform threaded = transform_by_fft(body, grid, five);
  REQUIRE(serial.values.size() == grid.samples());
  CHECK(std::memcmp(static_cast<const void*>(serial.values.data()), threaded.values.data(),
                    grid.samples() * sizeof serial.values[0]) == 0);
}

TEST_CASE("a single atom, or a resolution coarser than the body, gives a finite transform") {
  gemmi::Structure atom = globule(1);
  atom.models[0].chains[0].residues[0].atoms.resize(1);
  ThreadPool threads(1);
  for (const Body& body : {body_of(atom), body_of(globule(10))}) {
    for (const double d_min : {2.0, 30.0, 200.0}) {
      const MolecularTransform transform = transform_by_fft(body, transform_grid(body, d_min), threads);
      CAPTURE(body.residues, d_min);
      CHECK(std::abs(mean_square_on_sphere(transform, 1.2 * d_min) - 1) < 0.2);
    }
  }
}

}  // namespace
}  // namespace sixfold::test
