#include "sixfold/crystal/observations.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "crystal/wilson_data.hpp"
#include "sixfold/core/errors.hpp"
#include "sixfold/crystal/french_wilson.hpp"

using namespace sixfold;
using namespace sixfold::test;
using gemmi::Miller;
using gemmi::Vec3;

namespace {

const gemmi::UnitCell kOrthorhombic(55, 66, 77, 90, 90, 90);

Observations prepare(const ReflectionData& data, int threads = 1) {
  ThreadPool pool(threads);
  return prepare_observations(data, pool);
}

bool warns_of(const Observations& observations, const std::string& words) {
  return std::ranges::any_of(observations.statistics.warnings,
                             [&](const std::string& text) { return text.find(words) != std::string::npos; });
}

bool is_sane(const Observation& one) {
  return std::isfinite(one.f) && one.f >= 0 && std::isfinite(one.sigma_f) && one.e >= 0 && one.e <= 10 &&
         one.weight >= 0.0499 && one.weight <= 1 && one.tau > 0;
}

/// The posterior mean of the normalised intensity, as E and D give it.
double mean_z(const Observation& one) { return 1 + one.weight * one.weight * (one.e * one.e - 1); }

/// The largest departure of the mean posterior intensity from the true one, over thirds of the data by
/// resolution and by the nearest axis.
double worst_bias(const WilsonData& made, const Observations& observations) {
  std::map<int, std::array<double, 2>> bins;
  const double longest = 1 / observations.statistics.d_min;
  for (std::size_t i = 0; i < made.true_z.size(); ++i) {
    if (!observations.values[i].usable()) continue;
    const Vec3 s = reciprocal_vector(made.data.cell, made.data.reflections[i].hkl);
    const std::array<double, 3> parts{std::abs(s.x), std::abs(s.y), std::abs(s.z)};
    const int shell = std::min(2, static_cast<int>(3 * std::pow(s.length() / longest, 3)));
    auto& [sum, count] = bins[3 * shell + static_cast<int>(std::ranges::max_element(parts) - parts.begin())];
    sum += mean_z(observations.values[i]) - made.true_z[i];
    ++count;
  }
  double worst = 0;
  for (const auto& [key, bin] : bins) worst = std::max(worst, std::abs(bin[0] / bin[1]));
  return worst;
}

Posterior by_direct_summation(double z, double sigma, bool centric) {
  constexpr int kSteps = 40000;
  const double end = std::sqrt(std::max(z, 0.0) + std::min(10 * sigma, 80.0));
  const auto exponent = [&](double j) {
    return -j / (centric ? 2 : 1) - (j - z) * (j - z) / (2 * sigma * sigma);
  };
  const double largest = exponent(std::max(0.0, z - sigma * sigma / (centric ? 2 : 1)));
  std::array<double, 5> sums{};
  for (int i = 0; i < kSteps; ++i) {
    const double f = (i + 0.5) * end / kSteps;
    double term = (centric ? 1 : f) * std::exp(exponent(f * f) - largest);
    for (double& sum : sums) {
      sum += term;
      term *= f;
    }
  }
  const double mean = sums[2] / sums[0];
  const double root = sums[1] / sums[0];
  return {mean, sums[4] / sums[0] - mean * mean, root, mean - root * root};
}

ReflectionData twinned(ReflectionData data, const std::string& law, float fraction) {
  const gemmi::ReciprocalAsu asu(data.space_group);
  const gemmi::GroupOps ops = data.space_group->operations();
  const gemmi::Op op = gemmi::parse_triplet(law);
  const std::vector<Reflection> single = data.reflections;
  for (Reflection& reflection : data.reflections) {
    const Miller hkl = asu.to_asu(op.apply_to_hkl(reflection.hkl), ops).first;
    const auto mate = std::ranges::lower_bound(single, hkl, {}, &Reflection::hkl);
    if (mate != single.end()) reflection.mean.value += fraction * (mate->mean.value - reflection.mean.value);
  }
  return data;
}

}  // namespace

TEST_CASE("The French-Wilson posterior matches direct summation") {
  for (const bool centric : {false, true}) {
    for (const double sigma : {0.02, 0.1, 0.5, 2.0, 10.0, 40.0}) {
      for (const double z : {-3.0, -0.3, 0.0, 0.33, 1.7, 9.0}) {
        CAPTURE(centric, sigma, z);
        const Posterior got = intensity_posterior(z, sigma, centric);
        const Posterior wanted = by_direct_summation(z, sigma, centric);
        CHECK(std::abs(got.mean / wanted.mean - 1) < 1e-3);
        CHECK(std::abs(got.variance / wanted.variance - 1) < 2e-3);
        CHECK(std::abs(got.root_mean / wanted.root_mean - 1) < 1e-3);
        CHECK(std::abs(got.root_variance / wanted.root_variance - 1) < 2e-3);
        const double ratio = wanted.root_mean / std::sqrt(wanted.root_variance);
        const double relative = wanted.variance / (wanted.mean * wanted.mean);
        CHECK(std::abs(relative_variance_of_amplitude(ratio, centric) / relative - 1) < 0.02);
      }
    }
  }
}

TEST_CASE("Effective amplitudes give a Rice distribution the posterior's moments") {
  const bool centric = GENERATE(false, true);
  for (const double z : {-0.5, 0.4, 3.0}) {
    const Posterior posterior = intensity_posterior(z, 0.6, centric);
    const auto [e, weight] = effective_amplitude(posterior.mean, posterior.variance, centric);
    const double noise = 1 - weight * weight;
    const double signal = weight * weight * e * e;
    CHECK(std::abs(noise + signal - posterior.mean) < 1e-9);
    CHECK(std::abs((centric ? 2 : 1) * noise * (noise + 2 * signal) - posterior.variance) < 1e-9);
  }
}

TEST_CASE("Noisy anisotropic data are normalised in every shell and direction") {
  const auto expected = [](const Miller& hkl, const Vec3& s) {
    return protein_curve(hkl, s) * std::exp(-(20 * s.x * s.x - 20 * s.z * s.z) / 2);
  };
  const WilsonData made = wilson_data("P 21 21 21", kOrthorhombic, 2, 20, expected);
  const Observations observations = prepare(made.data);
  const DataStatistics& statistics = observations.statistics;
  CHECK(worst_bias(made, observations) < 0.05);
  CHECK(std::abs(statistics.anisotropic_delta_b - 40) < 2);
  CHECK(statistics.completeness > 0.99);
  CHECK(statistics.outliers == 0);
  CHECK_FALSE(statistics.tncs);
  CHECK_FALSE(statistics.twinning.suspected);
  CHECK(std::abs(*statistics.twinning.mean_abs_l - 0.5) < 0.02);
  CHECK(warns_of(observations, "anisotropic"));
}

TEST_CASE("Anisotropy obeys the point group") {
  const auto expected = [](const Miller& hkl, const Vec3& s) {
    return protein_curve(hkl, s) * std::exp(-15 * s.x * s.z);
  };
  const auto delta_b = [&](const std::string& group, const gemmi::UnitCell& cell) {
    return prepare(wilson_data(group, cell, 2.2, 1, expected).data).statistics.anisotropic_delta_b;
  };
  CHECK(std::abs(delta_b("C 1 2 1", {90, 50, 60, 90, 112, 90}) - 30) < 2);
  CHECK(std::abs(delta_b("P 1", {35, 40, 45, 80, 100, 110}) - 30) < 2);
  CHECK(delta_b("P 2 3", {70, 70, 70, 90, 90, 90}) == 0);
}

TEST_CASE("Amplitudes give what their intensities give") {
  WilsonData made = wilson_data("P 21 21 21", kOrthorhombic, 2, 40);
  const Observations from_intensities = prepare(made.data);
  const bool french_wilson = GENERATE(true, false);
  for (std::size_t i = 0; i < made.true_z.size(); ++i) {
    Measurement& mean = made.data.reflections[i].mean;
    const float root = std::sqrt(std::max(mean.value, 0.0F));
    mean = french_wilson ? Measurement{from_intensities.values[i].f, from_intensities.values[i].sigma_f}
                         : Measurement{root, std::sqrt(root * root + mean.sigma) - root};
  }
  made.data.quantity = Quantity::Amplitude;
  const Observations observations = prepare(made.data);
  double z_error = 0;
  double weight_error = 0;
  for (std::size_t i = 0; i < made.true_z.size(); ++i) {
    z_error += std::abs(mean_z(observations.values[i]) - mean_z(from_intensities.values[i]));
    weight_error += std::abs(observations.values[i].weight - from_intensities.values[i].weight);
  }
  // Plain roots have lost the negative intensities.
  CHECK(z_error / made.true_z.size() < (french_wilson ? 0.01 : 0.06));
  CHECK(weight_error / made.true_z.size() < (french_wilson ? 0.01 : 0.03));
  CHECK(observations.values[99].f == made.data.reflections[99].mean.value);
}

TEST_CASE("Wild reflections and spoiled shells leave their neighbours alone") {
  const WilsonData clean = wilson_data("P 21 21 21", kOrthorhombic, 2, 5);
  const Observations before = prepare(clean.data);
  ReflectionData data = clean.data;
  const auto within = [&](std::size_t i, double s, double width) {
    return std::abs(std::sqrt(before.values[i].s2) - s) < width;
  };
  Random random(5);
  for (std::size_t i = 0; i < data.reflections.size(); ++i) {
    Measurement& mean = data.reflections[i].mean;
    if (within(i, 1 / 3.67, 0.002)) mean.value += static_cast<float>(random.uniform(0, 4000));
    if (within(i, 0.4, 0.005)) mean.value = static_cast<float>(-15 + 5 * random.normal());
  }
  data.reflections[3000].mean.value = 1e9;
  data.reflections[4000].mean = {-1800, 6600};
  data.reflections[5000].mean = {3e30F, 1e31F};
  const Observations after = prepare(data);

  CHECK(std::ranges::all_of(after.values, is_sane));
  CHECK(after.values[3000].outlier);
  CHECK_FALSE(after.values[4000].outlier);
  CHECK(after.values[4000].weight < 0.2);
  CHECK(after.values[4000].f < 60);
  CHECK(warns_of(after, "ice ring"));
  CHECK(warns_of(after, "negative"));
  double worst_change = 0;
  double heaviest_in_ring = 0;
  double heaviest_in_hollow = 0;
  for (std::size_t i = 0; i < data.reflections.size(); ++i) {
    const Observation& one = after.values[i];
    if (within(i, 1 / 3.67, 0.0005)) heaviest_in_ring = std::max<double>(heaviest_in_ring, one.weight);
    if (within(i, 0.4, 0.003)) heaviest_in_hollow = std::max<double>(heaviest_in_hollow, one.weight);
    if (within(i, 1 / 3.67, 0.004) || within(i, 0.4, 0.007) || i % 1000 == 0 || one.e < 0.5) continue;
    worst_change = std::max<double>(worst_change, std::abs(one.e / before.values[i].e - 1));
  }
  CHECK(heaviest_in_ring < 0.6);
  CHECK(heaviest_in_hollow < 0.06);
  CHECK(worst_change < 0.04);
}

TEST_CASE("Poor data sets give finite values") {
  ReflectionData data = wilson_data("P 21 21 21", kOrthorhombic, 3, 5).data;
  SECTION("one reflection in fifty") {
    Random random(3);
    std::erase_if(data.reflections, [&](const Reflection&) { return random.below(50) != 0; });
    CHECK(warns_of(prepare(data), "complete"));
  }
  SECTION("to 12 Å") { data = wilson_data("P 21 21 21", kOrthorhombic, 12, 5).data; }
  SECTION("one plane") {
    std::erase_if(data.reflections, [](const Reflection& one) { return one.hkl[2] != 1; });
  }
  SECTION("noise alone") {
    data = wilson_data("P 21 21 21", kOrthorhombic, 3, 1e7).data;
    CHECK(warns_of(prepare(data), "lost in their errors"));
  }
  SECTION("one value throughout") {
    const float value = GENERATE(0.0F, -50.0F, 1e-30F, 1e37F);
    data.quantity = GENERATE(Quantity::Intensity, Quantity::Amplitude);
    for (Reflection& reflection : data.reflections) reflection.mean = {value, 1};
  }
  const Observations observations = prepare(data);
  CHECK(std::ranges::all_of(observations.values, is_sane));
  CHECK(std::isfinite(observations.statistics.wilson_b));
  CHECK_FALSE(observations.statistics.tncs);

  data.reflections.resize(20);
  CHECK_THROWS_AS(prepare(data), InputError);
}

TEST_CASE("Translational NCS is found, and its tau refined") {
  // In P 21 21 21 the last gives peaks of only a tenth of the origin.
  const Vec3 shift = GENERATE(Vec3(0.5, 0.5, 0), Vec3(0.5, 0.13, 0.485), Vec3(0.31, 0.22, 0.4));
  const std::string group = GENERATE("P 1 21 1", "P 21 21 21");
  CAPTURE(group, shift.y);
  const gemmi::UnitCell cell = group == "P 1 21 1" ? gemmi::UnitCell(55, 66, 70, 90, 103, 90) : kOrthorhombic;
  const gemmi::GroupOps ops = gemmi::get_spacegroup_by_name(group).operations();
  const auto tau = [&](const Miller& hkl, const Vec3& s) {
    double sum = 0;
    for (const gemmi::Op& op : ops.sym_ops) {
      const Miller mate = op.apply_to_hkl(hkl);
      sum += std::cos(2 * gemmi::pi() * shift.dot(Vec3(mate[0], mate[1], mate[2])));
    }
    return 1 + 0.9 * std::exp(-6 * s.length_sq()) * sum / ops.sym_ops.size();
  };
  const WilsonData made = wilson_data(group, cell, 2.5, 5, [&](const Miller& hkl, const Vec3& s) {
    return protein_curve(hkl, s) * tau(hkl, s);
  });
  const Observations observations = prepare(made.data);
  REQUIRE(observations.statistics.tncs);
  double squares = 0;
  for (std::size_t i = 0; i < made.true_z.size(); ++i) {
    const Miller& hkl = made.data.reflections[i].hkl;
    squares += std::pow(observations.values[i].tau - tau(hkl, reciprocal_vector(made.data.cell, hkl)), 2);
  }
  // Five parameters from 6,000 reflections are expected to leave 0.033.
  CHECK(std::sqrt(squares / made.true_z.size()) < 0.055);
  REQUIRE(observations.statistics.tncs->sets.size() == 1);
  CHECK(observations.statistics.tncs->sets[0].order() == 2);
  CHECK(std::abs(observations.statistics.tncs->sets[0].rho - 0.9) < 0.04 * ops.sym_ops.size());
  CHECK(observations.statistics.outliers == 0);
  CHECK(std::abs(*observations.statistics.twinning.mean_abs_l - 0.5) < 0.02);
  CHECK(warns_of(observations, "Translational NCS"));

  const Observations threaded = prepare(made.data, 3);
  CHECK(std::memcmp(threaded.values.data(), observations.values.data(),
                    observations.values.size() * sizeof(Observation)) == 0);
}

TEST_CASE("Small cells show no translational NCS by chance") {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    const WilsonData made = wilson_data("P 6 2 2", {45, 45, 60, 90, 90, 120}, 4, 5, protein_curve, seed);
    const Observations observations = prepare(made.data);
    CHECK_FALSE(observations.statistics.tncs);
    CHECK_FALSE(observations.statistics.twinning.suspected);
  }
}

TEST_CASE("The L-test finds twins, their laws, and the symmetry that they mimic") {
  const std::string group = GENERATE("P 4", "R 3:H");
  const gemmi::UnitCell cell =
      group == "P 4" ? gemmi::UnitCell(70, 70, 60, 90, 90, 90) : gemmi::UnitCell(90, 90, 90, 90, 90, 120);
  const ReflectionData single = wilson_data(group, cell, 2.3, 1).data;
  CHECK_FALSE(prepare(single).statistics.twinning.suspected);
  CHECK(prepare(twinned(single, "k,h,-l", 0.2F)).statistics.twinning.suspected);

  ReflectionData perfect = twinned(single, "k,h,-l", 0.5F);
  const Twinning twinning = prepare(perfect).statistics.twinning;
  CHECK(std::abs(*twinning.mean_abs_l - 0.375) < 0.015);
  CHECK(twinning.laws.size() == 1);

  perfect.space_group = &gemmi::get_spacegroup_by_name(group == "P 4" ? "P 4 2 2" : "R 3 2:H");
  const gemmi::ReciprocalAsu asu(perfect.space_group);
  std::erase_if(perfect.reflections, [&](const Reflection& one) { return !asu.is_in(one.hkl); });
  const Observations merged = prepare(perfect);
  CHECK(merged.statistics.twinning.laws.empty());
  CHECK(warns_of(merged, group));
}

TEST_CASE("Observations do not depend on the screw axes") {
  ReflectionData data = wilson_data("P 41 21 2", {60, 60, 90, 90, 90, 90}, 3, 5).data;
  const Observations first = prepare(data);
  data.space_group = &gemmi::get_spacegroup_by_name("P 4 2 2");
  const Observations second = prepare(data);
  CHECK(std::memcmp(first.values.data(), second.values.data(), first.values.size() * sizeof(Observation)) ==
        0);
  const gemmi::GroupOps ops = data.space_group->operations();
  for (std::size_t i = 0; i < first.values.size(); i += 3) {
    const auto& [h, k, l] = data.reflections[i].hkl;
    REQUIRE(first.values[i].epsilon == ops.epsilon_factor_without_centering({h, k, l}));
    REQUIRE(first.values[i].centric == ops.is_reflection_centric({h, k, l}));
    REQUIRE(first.values[i].maybe_absent == (k == 0 && ((h == 0 && l % 4 != 0) || (l == 0 && h % 2 != 0))));
  }
}
