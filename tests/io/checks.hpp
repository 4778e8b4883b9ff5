// What the tests of the readers share.
#pragma once

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/ranges.h>
#include <gemmi/reciproc.hpp>
#include <zlib.h>

#include "forms.hpp"
#include "sixfold/core/errors.hpp"
#include "support/scratch_folder.hpp"

namespace sixfold::testing {

using Catch::Approx;
using Catch::Matchers::ContainsSubstring;

/// Intensities with Wilson's distribution and noise, Bijvoet pairs, and a tenth of them free.
inline ReflectionData wilson_data(const std::string& symbol = "P 21 21 21",
                                  const gemmi::UnitCell& cell = {31, 42, 53, 90, 90, 90},
                                  std::uint64_t seed = 1, double d_min = 3) {
  ReflectionData data{cell, &gemmi::get_spacegroup_by_name(symbol), Quantity::Intensity, true};
  const gemmi::GroupOps ops = data.space_group->operations();
  Random random(seed);
  for (const gemmi::Miller& hkl : gemmi::make_miller_vector(cell, data.space_group, d_min)) {
    const double intensity = -1000 * std::log(1 - random.uniform());
    const auto measure = [&] {
      return Measurement{static_cast<float>(intensity + 30 * random.normal()),
                         static_cast<float>(random.uniform(20, 40))};
    };
    Reflection r{hkl, measure(), measure(), measure(),
                 random.below(10) == 0 ? FreeFlag::Free : FreeFlag::Work};
    if (ops.is_reflection_centric(hkl)) r.minus = r.plus;
    data.reflections.push_back(r);
  }
  std::ranges::sort(data.reflections, {}, &Reflection::hkl);
  return rounded_for_text(data);
}

inline std::filesystem::path write_gzipped(const std::filesystem::path& path, std::string_view content) {
  gzFile file = gzopen(path.c_str(), "wb1");
  gzwrite(file, content.data(), static_cast<unsigned>(content.size()));
  gzclose(file);
  return path;
}

inline ReflectionFile read_bytes(std::string_view content, const ReflectionOptions& options = {}) {
  return read_reflections(ScratchFolder().write("data.x", content), options);
}

/// The message of the InputError that `read` must throw, which is one line and names the file.
template <typename Read>
std::string refusal(Read read, const std::string& name = "data.x") {
  try {
    read();
  } catch (const InputError& error) {
    const std::string message = error.what();
    CHECK_THAT(message, ContainsSubstring(name) && !ContainsSubstring("\n"));
    return message;
  }
  return "not refused";
}

inline std::string data_refusal(std::string_view content, const ReflectionOptions& options = {}) {
  return refusal([&] { read_bytes(content, options); });
}

template <typename File>
std::string remarks(const File& file) {
  return fmt::format("{} {}", fmt::join(file.notes, " "), fmt::join(file.warnings, " "));
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t place = text.find(from); place != std::string::npos;
       place = text.find(from, place + to.size()))
    text.replace(place, from.size(), to);
  return text;
}

inline Reflection find_reflection(const ReflectionFile& file, const gemmi::Miller& hkl) {
  const auto found = std::ranges::find(file.data.reflections, hkl, &Reflection::hkl);
  return found == file.data.reflections.end() ? Reflection{} : *found;
}

/// Within the rounding of the coarsest format.
inline bool agree(Measurement a, Measurement b) {
  return std::abs(a.value - b.value) < 0.11 && std::abs(a.sigma - b.sigma) < 0.06;
}

/// The first reflection that differs, or "none".
inline std::string difference(const ReflectionData& read, const ReflectionData& written, unsigned holds = 0) {
  if (read.reflections.size() != written.reflections.size())
    return fmt::format("{} reflections, not {}", read.reflections.size(), written.reflections.size());
  const gemmi::GroupOps ops = written.space_group->operations();
  for (std::size_t i = 0; i < read.reflections.size(); ++i) {
    const Reflection& a = read.reflections[i];
    Reflection b = written.reflections[i];
    const bool centric = ops.is_reflection_centric(b.hkl);
    if ((holds & OnlyPairs) == OnlyPairs) {
      const float plus = 1 / (b.plus.sigma * b.plus.sigma);
      const float minus = 1 / (b.minus.sigma * b.minus.sigma);
      b.mean = {(plus * b.plus.value + minus * b.minus.value) / (plus + minus), 1 / std::sqrt(plus + minus)};
      // Weights from rounded sigmas move the mean a little. A centric's sigma depends on its count of rows.
      if (std::abs(a.mean.value - b.mean.value) < 0.002 * b.mean.sigma) b.mean.value = a.mean.value;
      if (centric) b.mean.sigma = a.mean.sigma;
    }
    const bool mates_agree =
        (holds & Pairs) == 0 || centric || (agree(a.plus, b.plus) && agree(a.minus, b.minus));
    if (a.hkl != b.hkl || !agree(a.mean, b.mean) || !mates_agree ||
        ((holds & Flags) != 0 && a.flag != b.flag))
      return fmt::format("{}: {} {} +{} -{} flag {}, not {}: {} {} +{} -{} flag {}", a.hkl, a.mean.value,
                         a.mean.sigma, a.plus.value, a.minus.value, static_cast<int>(a.flag), b.hkl,
                         b.mean.value, b.mean.sigma, b.plus.value, b.minus.value, static_cast<int>(b.flag));
  }
  return "none";
}

}  // namespace sixfold::testing
