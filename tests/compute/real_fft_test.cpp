#include "sixfold/compute/real_fft.hpp"

#include <complex>
#include <numbers>

#include <catch2/generators/catch_generators.hpp>

#include "sixfold/core/random.hpp"
#include "support/engines.hpp"

namespace sixfold {
namespace {

using Triple = std::array<int, 3>;

std::complex<double> wave(const RealFftShape& shape, const Triple& hkl, const Triple& point) {
  double turns = 0;
  for (int i = 0; i < 3; ++i) turns += 1.0 * hkl[i] * point[i] / shape.size[i];
  return std::polar(1.0, 2 * std::numbers::pi * turns);
}

template <typename Visit>
void for_each_term(const RealFftShape& shape, Visit visit) {
  for (int h = -shape.reach[0]; h <= shape.reach[0]; ++h) {
    for (int k = 0; k <= shape.reach[1]; ++k)
      for (int l = -shape.reach[2]; l <= shape.reach[2]; ++l) visit(Triple{h, k, l});
  }
}

/// Analyses a few spikes, synthesises the result, compares both with direct sums, and returns what it
/// compared.
std::vector<float> check_transforms(const RealFftShape& shape, const std::shared_ptr<Device>& device) {
  test::EngineOn on(device);
  Stream& stream = on.engine.stream();
  const RealFft fft = on.engine.lay_out([&](MemoryLayout& layout) {
    float* grid = layout.take<float>(shape.grid_floats());
    return RealFft(shape, grid, layout.take<float>(shape.spectrum_floats()), layout);
  });
  fft.upload_tables(stream);
  const auto place = [&](const Triple& p) {
    return p[2] * fft.grid().plane_pitch() + p[1] * fft.grid().pitch + p[0];
  };

  Random random(5);
  std::vector<Triple> spikes(6);
  std::vector<std::int32_t> density(shape.grid_floats());
  for (Triple& spike : spikes) {
    for (int i = 0; i < 3; ++i) spike[i] = static_cast<int>(random.below(shape.size[i]));
    density[place(spike)] += 1000;
  }
  stream.upload(fft.grid().values, density.data(), density.size() * sizeof(float));
  fft.analyse(stream);
  std::vector<float> terms(shape.spectrum_floats());
  kernels::Spectrum spectrum = fft.spectrum();
  spectrum.values = terms.data();
  stream.download(terms.data(), fft.spectrum().values,
                  (spectrum.at(shape.reach[0] + 1, 0, -shape.reach[2]) - terms.data()) * sizeof(float));
  fft.synthesise(stream);
  const std::vector<float> map =
      download(stream, fft.grid().values, fft.grid().plane_pitch() * shape.size[2]);

  std::vector<float> compared;
  std::vector<double> heights(spikes.size());
  double worst = 0;
  for_each_term(shape, [&](const Triple& hkl) {
    std::complex<double> sum;
    for (const Triple& spike : spikes) sum += 1000.0 * wave(shape, hkl, spike);
    const float* term = spectrum.at(hkl[0], hkl[1], hkl[2]);
    worst = std::max(worst, std::abs(sum - std::complex<double>(term[0], term[spectrum.imaginary])));
    compared.insert(compared.end(), {term[0], term[spectrum.imaginary]});
    for (std::size_t i = 0; i < spikes.size(); ++i)
      heights[i] += (hkl[1] == 0 ? 1 : 2) *
                    (sum * wave(shape, hkl, {-spikes[i][0], -spikes[i][1], -spikes[i][2]})).real();
  });
  CHECK(worst < 0.005);
  for (std::size_t i = 0; i < spikes.size(); ++i) {
    // Both directions have the same sign, so the map is inverted.
    for (int axis = 0; axis < 3; ++axis)
      spikes[i][axis] = (shape.size[axis] - spikes[i][axis]) % shape.size[axis];
    CHECK(std::fabs(map[place(spikes[i])] / heights[i] - 1) < 1e-5);
    compared.push_back(map[place(spikes[i])]);
  }
  return compared;
}

void check_shapes(const test::Devices& devices) {
  const RealFftShape shape =
      GENERATE(RealFftShape{{30, 18, 40}, {10, 8, 13}}, RealFftShape{{2, 2, 2}, {0, 0, 0}},
               RealFftShape{{1080, 4, 50}, {40, 1, 7}});
  const std::vector<float> expected = check_transforms(shape, devices.front());
  for (const auto& device : devices) CHECK(check_transforms(shape, device) == expected);
}

TEST_CASE("the portable FFT agrees with direct sums, with the same bits on every CPU") {
  check_shapes(test::cpus());
}
TEST_CASE("the portable FFT has the same bits on a GPU", "[gpu]") { check_shapes(test::gpus()); }

TEST_CASE("FFT lengths are even, with small factors") {
  CHECK(fft_length(0.5) == 2);
  CHECK(fft_length(41) == 48);
  CHECK(fft_length(120) == 120);
  CHECK_THROWS_AS(fft_length(1e9), ResourceError);
}

}  // namespace
}  // namespace sixfold
