#include "sixfold/maps/kernels/twin_likelihood.hpp"

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "sixfold/core/random.hpp"
#include "sixfold/crystal/french_wilson.hpp"

namespace sixfold::kernels {
namespace {

using Catch::Approx;

/// Of the intensity of a Gaussian amplitude about √model.
double exact_density(double intensity, double model, double variance, bool centric) {
  const double x = std::sqrt(intensity * model) / variance;
  const double tails = std::exp(-(intensity + model) / (centric ? 2 * variance : variance));
  if (centric) return tails * std::cosh(x) / std::sqrt(2 * kPi * variance * intensity);
  return tails * std::cyl_bessel_i(0, 2 * x) / variance;
}

TEST_CASE("a twin of one domain has the Rice or Woolfson likelihood") {
  const bool centric = GENERATE(false, true);
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const float e2 = random.uniform(0.001, 4), noise = random.uniform(0, 0.5);
    const float variance = random.uniform(0.05, 0.5), model = random.uniform(0, 3);
    const double exact =
        exact_density(e2, model, variance + noise, centric) / exact_density(e2, 0, 1, centric);
    CHECK(twin_llg(e2, noise, centric ? 0.5F : 1, {1, {variance}, {model}}).value ==
          Approx(std::log(exact)).margin(centric ? 0.05 : 0.012));
  }
}

TEST_CASE("a twin of two domains has the convolution of their densities") {
  Random random(2);
  for (int trial = 0; trial < 60; ++trial) {
    const float fraction = random.uniform(0.1, 0.5), left = random.uniform(0.1, 1),
                e2 = random.uniform(0.05, 3);
    const TwinMixture mixture{2,
                              {(1 - fraction) * left, fraction * left},
                              {static_cast<float>((1 - fraction) * (1 - left) * random.uniform(0, 3)),
                               static_cast<float>(fraction * (1 - left) * random.uniform(0, 3))}};
    constexpr int kSteps = 400;
    double density = 0;
    for (int step = 0; step < kSteps; ++step) {
      const double first = e2 * (step + 0.5) / kSteps;
      density += exact_density(first, mixture.model[0], mixture.variance[0], false) *
                 exact_density(e2 - first, mixture.model[1], mixture.variance[1], false) * e2 / kSteps;
    }
    CHECK(twin_llg(e2, 0, 1, mixture).value == Approx(std::log(density) + e2).margin(0.04));
  }
}

TEST_CASE("the twinned likelihood is a density, with measurement error and any number of domains") {
  const int domains = GENERATE(2, 3, 8);
  const float noise = GENERATE(0.001F, 0.3F);
  const float half = GENERATE(0.5F, 1.0F);
  TwinMixture mixture{domains};
  double expected = noise;
  for (int d = 0; d < domains; ++d) {
    expected += mixture.variance[d] = 0.3F / domains;
    expected += mixture.model[d] = 0.8F * d / (domains * domains);
  }
  constexpr double kStep = 0.004;
  double total = 0, mean = 0;
  for (int step = 0; step < 1200; ++step) {
    const double e2 = std::pow((step + 0.5) * kStep, 2);
    const double share = std::exp(twin_llg(e2, noise, half, mixture).value) *
                         exact_density(e2, 0, 1, half < 1) * 2 * std::sqrt(e2) * kStep;
    total += share;
    mean += share * e2;
  }
  CHECK(total == Approx(1).margin(0.03));
  CHECK(mean / total == Approx(expected).epsilon(half < 1 ? 0.02 : 0.01));
}

TEST_CASE("the twinned likelihood's derivatives agree with finite differences") {
  const float half = GENERATE(0.5F, 1.0F);
  Random random(3);
  for (int trial = 0; trial < 50; ++trial) {
    TwinMixture mixture{static_cast<int>(1 + random.below(4))};
    for (int d = 0; d < mixture.domains; ++d) {
      mixture.variance[d] = random.uniform(0.05, 0.3);
      mixture.model[d] = random.uniform(0.02, 1);
    }
    const float e2 = random.uniform(0, 3), noise = random.uniform(0, 0.3);
    const auto slope_by = [&](float& parameter) {
      constexpr float kStep = 0.003F;
      parameter += kStep;
      const float above = twin_llg(e2, noise, half, mixture).value;
      parameter -= 2 * kStep;
      const float below = twin_llg(e2, noise, half, mixture).value;
      parameter += kStep;
      return Approx((above - below) / (2 * kStep)).epsilon(0.01).margin(0.01);
    };
    const TwinLlg llg = twin_llg(e2, noise, half, mixture);
    CHECK(llg.by_model[0] == slope_by(mixture.model[0]));
    CHECK(llg.by_variance[0] == slope_by(mixture.variance[0]));
  }
}

TEST_CASE("the twinned likelihood is finite at the ends of its range") {
  for (const float e2 : {0.0F, 100.0F})
    for (const float noise : {0.0F, 1.0F})
      for (const float variance : {0.0F, 0.125F})
        for (const float model : {0.0F, 1e4F}) {
          TwinMixture mixture{kMostDomains, {}, {model}};
          for (float& one : mixture.variance) one = variance;
          const TwinLlg llg = twin_llg(e2, noise, 1, mixture);
          CHECK(std::isfinite(llg.value + llg.by_model[0] + llg.by_variance[1]));
        }
}

TEST_CASE("Wilson's density of a noisy intensity has the right moments") {
  const bool centric = GENERATE(false, true);
  const double sigma = GENERATE(0.05, 3.0);
  constexpr double kStep = 0.02;
  std::array<double, 3> moments{};
  for (int step = -1000; step < 2000; ++step) {
    const double z = step * kStep;
    const double share = std::exp(wilson_log_density(z, sigma, centric)) * kStep;
    for (int n = 0; n < 3; ++n) moments[n] += share * std::pow(z, n);
  }
  CHECK(moments[0] == Approx(1).epsilon(0.002));
  CHECK(moments[1] == Approx(1).epsilon(0.002));
  CHECK(moments[2] == Approx((centric ? 3 : 2) + sigma * sigma).epsilon(0.002));
}

}  // namespace
}  // namespace sixfold::kernels
