#include "sixfold/io/read_reflections.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "format.hpp"
#include "raw_data.hpp"

namespace sixfold {
namespace io {
namespace {

RawData parse_any(const InputFile& file, const ReflectionOptions& options) {
  const Labels& labels = options.labels;
  switch (const Format format = detect_format(file.content())) {
    case Format::Mtz:
      return parse_mtz(file, options);
    case Format::ReflectionCif:
      return parse_reflection_cif(file, options);
    case Format::Xds:
      return parse_xds(file, options);
    case Format::Scalepack:
    case Format::UnmergedScalepack:
      if (!labels.empty()) file.fail("a scalepack file has no columns to choose from; leave out --labels");
      return format == Format::Scalepack ? parse_scalepack(file) : parse_unmerged_scalepack(file);
    case Format::Cns:
      return parse_cns(file, labels);
    case Format::Crystfel:
      return parse_crystfel(file, labels);
    case Format::Other:
      return parse_hkl_text(file, options);
    case Format::CrystfelStream:
      file.fail("is a CrystFEL stream; merge it with partialator or process_hkl, and give the .hkl file");
    case Format::ShelxInstructions:
      file.fail("holds SHELX instructions, not reflections; give the .hkl file of the same name");
    case Format::Pdb:
    case Format::ModelCif:
      file.fail(
          "is a model, not reflection data; are the two swapped? The data come first, and the model after "
          "--model");
    case Format::Sequence:
      file.fail("is a sequence, not reflection data; give it with --sequence");
    case Format::OtherCif:
      break;
  }
  file.fail("is a CIF file with neither reflections (_refln) nor atoms (_atom_site); it may be truncated");
}

/// The mean of |a − b|/(a + b) over close pairs in the stronger half of the resolution range (Padilla &
/// Yeates 2003). Intensities give 0.5, or 0.375 if perfectly twinned; amplitudes give 0.31 or less.
std::optional<double> local_contrast(const ReflectionData& data) {
  const auto& all = data.reflections;
  const gemmi::GroupOps ops = data.space_group->operations();
  double s2_max = 0;
  for (const Reflection& r : all) s2_max = std::max(s2_max, data.cell.calculate_1_d2(r.hkl));
  double sum = 0;
  std::size_t pairs = 0;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Reflection& a = all[i];
    if (data.cell.calculate_1_d2(a.hkl) > 0.63 * s2_max || ops.is_reflection_centric(a.hkl)) continue;
    // Even steps keep to one class of reflections under pseudo-centring.
    for (std::size_t j = i + 1; j < std::min(i + 3, all.size()); ++j) {
      const Reflection& b = all[j];
      const int step = b.hkl[2] - a.hkl[2];
      const double total = static_cast<double>(a.mean.value) + b.mean.value;
      if (a.hkl[0] != b.hkl[0] || a.hkl[1] != b.hkl[1] || step % 2 != 0 || step > 6 || total <= 0) continue;
      sum += std::min(1.0, std::abs(a.mean.value - b.mean.value) / total);
      ++pairs;
      break;
    }
  }
  if (pairs < 100) return std::nullopt;
  return sum / static_cast<double>(pairs);
}

Quantity guess_quantity(RawData& raw) {
  ReflectionFile& result = raw.result;
  if (std::ranges::any_of(raw.values, [](const RawValue& v) { return v.measurement.value < 0; })) {
    result.notes.emplace_back("The values are taken as intensities, since some are negative.");
    return Quantity::Intensity;
  }
  const std::optional<double> contrast = local_contrast(result.data);
  if (contrast && *contrast > 0.12 && *contrast < 0.345) {
    result.warnings.emplace_back(
        "The file does not say what its values are. They are spread like amplitudes, and are taken as such; "
        "if "
        "they are intensities, give --labels I,SIGI.");
    return Quantity::Amplitude;
  }
  (contrast > 0.42 ? result.notes : result.warnings)
      .emplace_back("The values are taken as intensities; if they are amplitudes, give --labels F,SIGF.");
  return Quantity::Intensity;
}

}  // namespace

ReflectionFile parse_reflections(const InputFile& file, const ReflectionOptions& options) {
  RawData raw = parse_any(file, options);
  if (!options.dataset.empty() && !raw.has_data_sets) file.fail("names no data sets; leave out --dataset");
  adopt_bare_values(raw);
  if (raw.rows == 0) file.fail("has no reflections");
  if (raw.values.empty())
    file.fail(fmt::format(
        "none of its {} reflections has a value with a positive sigma; check the columns (--labels)",
        raw.rows));
  settle_crystal(file, options, raw);
  if (raw.quantity == Quantity::Amplitude)
    raw.unmeasured_rows +=
        std::erase_if(raw.values, [](const RawValue& v) { return v.measurement.value < 0; });
  interpret_flags(file, options.free_value, raw);
  merge(file, raw);

  ReflectionFile& result = raw.result;
  const std::size_t unique = result.data.reflections.size();
  if (unique == 0) file.fail("has no usable reflections; check the columns (--labels)");
  // Files mark an unknown wavelength with 0, −1 or 999.
  if (double& wavelength = result.data.source.wavelength; !(wavelength > 0 && wavelength < 100))
    wavelength = 0;
  result.rows = raw.rows;
  result.unmeasured_rows = raw.unmeasured_rows;
  if (raw.unmeasured_rows > 0)
    result.notes.push_back(fmt::format("{} of {} rows are unmeasured (no value, or no positive sigma).",
                                       raw.unmeasured_rows, raw.rows));
  if (raw.rows - raw.unmeasured_rows > unique)
    result.notes.push_back(fmt::format("{} rows are merged into {} unique reflections, without scaling.",
                                       raw.rows - raw.unmeasured_rows, unique));
  result.data.quantity = raw.quantity ? *raw.quantity : guess_quantity(raw);
  const bool amplitudes = result.data.quantity == Quantity::Amplitude;
  if (raw.instructions) result.format += amplitudes ? " HKLF 3" : " HKLF 4";
  if (result.columns.empty()) result.columns = amplitudes ? Labels{"F", "SIGF"} : Labels{"I", "SIGI"};
  return std::move(result);
}

}  // namespace io

ReflectionFile read_reflections(const std::filesystem::path& path, const ReflectionOptions& options,
                                const MemoryFiles& memory) {
  return io::parse_reflections(io::InputFile(path, FileKind::Reflections, memory), options);
}

InstructionFile read_instructions(const std::filesystem::path& path) {
  const io::ShelxInstructions found =
      io::parse_shelx_instructions(io::InputFile(path, FileKind::Instructions).content());
  return {found.crystal.cell, io::find_space_group(found.crystal), found.hklf};
}

}  // namespace sixfold
