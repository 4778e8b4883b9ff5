// PREFIX.mtz, PREFIX_refined.mtz and PREFIX.hkl.
#include <algorithm>

#include <fmt/compile.h>
#include <gemmi/mtz.hpp>

#include "own_files.hpp"
#include "seals.hpp"
#include "writers.hpp"

namespace sixfold {
namespace {

constexpr std::size_t kRowsPerTask = 2048;

struct ColumnName {
  const char* label;
  char type;
};

void add_columns(gemmi::Mtz& mtz, std::initializer_list<ColumnName> names) {
  for (const auto& [label, type] : names) mtz.add_column(label, type, -1, -1, false);
}

/// In the order in which `fill_row` writes them.
void declare_columns(gemmi::Mtz& mtz, const ReflectionData& data) {
  const bool intensities = data.quantity == Quantity::Intensity;
  add_columns(mtz, {{"FreeR_flag", 'I'}, {"F", 'F'}, {"SIGF", 'Q'}});
  if (intensities) add_columns(mtz, {{"I", 'J'}, {"SIGI", 'Q'}});
  if (data.has_bijvoet_pairs && intensities)
    add_columns(mtz, {{"I(+)", 'K'}, {"SIGI(+)", 'M'}, {"I(-)", 'K'}, {"SIGI(-)", 'M'}});
  if (data.has_bijvoet_pairs && !intensities)
    add_columns(mtz, {{"F(+)", 'G'}, {"SIGF(+)", 'L'}, {"F(-)", 'G'}, {"SIGF(-)", 'L'}});
  add_columns(mtz, {{"FC", 'F'}, {"PHIC", 'P'}, {"FOM", 'W'}});
  add_columns(mtz, {{"FWT", 'F'}, {"PHWT", 'P'}, {"DELFWT", 'F'}, {"PHDELWT", 'P'}});
  if (data.has_bijvoet_pairs) add_columns(mtz, {{"FAN", 'F'}, {"PHAN", 'P'}});
}

/// The input's data set and history. Its title joins the history, since the verdict takes its place.
void carry_over_source(const DataSource& source, gemmi::Mtz& mtz) {
  constexpr std::size_t kLongestName = 64;
  constexpr std::size_t kMostHistoryLines = 30;
  const auto one_word = [](const std::string& name) {
    std::string word = name.empty() ? "sixfold" : name.substr(0, kLongestName);
    std::ranges::replace_if(word, [](unsigned char c) { return c <= ' '; }, '_');
    return word;
  };
  gemmi::Mtz::Dataset& dataset = mtz.add_dataset(one_word(source.dataset));
  dataset.project_name = one_word(source.project);
  dataset.crystal_name = one_word(source.crystal);
  dataset.wavelength = source.wavelength;
  if (!source.title.empty()) mtz.history.push_back("Title: " + source.title);
  for (const std::string& line : source.history)
    if (!line.starts_with(kSimulationSealMark)) mtz.history.push_back(line);
  mtz.history.resize(std::min(mtz.history.size(), kMostHistoryLines));
}

void fill_row(const Result& result, const MapTerm& term, float* cell) {
  const auto put_measurement = [&](const Measurement& measurement) {
    *cell++ = measurement.measured() ? measurement.value : NAN;
    *cell++ = measurement.measured() ? measurement.sigma : NAN;
  };
  const auto put_complex = [&](std::optional<std::complex<double>> value) {
    *cell++ = value ? std::sqrt(gemmi::sq(value->real()) + gemmi::sq(value->imag())) : NAN;
    *cell++ = value ? gemmi::deg(std::arg(*value)) : NAN;
  };
  const bool observed = term.reflection >= 0;
  const Reflection reflection = observed ? result.dataset.data.reflections[term.reflection] : Reflection();
  for (const int index : term.hkl) *cell++ = index;
  *cell++ = reflection.flag == FreeFlag::Free ? 0 : 1;
  *cell++ = observed ? result.dataset.observations.values[term.reflection].f : NAN;
  *cell++ = observed ? result.dataset.observations.values[term.reflection].sigma_f : NAN;
  if (result.dataset.data.quantity == Quantity::Intensity) put_measurement(reflection.mean);
  if (result.dataset.data.has_bijvoet_pairs) {
    put_measurement(reflection.plus);
    put_measurement(reflection.minus);
  }
  put_complex(term.f_model);
  *cell++ = term.figure_of_merit;
  put_complex(term.weighted);
  put_complex(term.difference);
  if (result.dataset.data.has_bijvoet_pairs) put_complex(term.anomalous);
}

struct Intensity {
  double value;
  double sigma;
};

Intensity intensity_of(const ReflectionData& data, const Reflection& reflection) {
  const double value = reflection.mean.value;
  const double sigma = reflection.mean.sigma;
  if (data.quantity == Quantity::Intensity) return {value, sigma};
  return {value * value, sigma * std::max(2 * value, sigma)};
}

/// 1, or the power of ten that makes every value fit its field and keeps the weak ones from rounding to zero.
double hklf_scale(const ReflectionData& data) {
  double largest = 0;
  for (const Reflection& reflection : data.reflections) {
    const auto [value, sigma] = intensity_of(data, reflection);
    largest = std::max({largest, value, -10 * value, sigma});
  }
  double scale = 1;
  while (largest * scale > 9.99e6) scale /= 10;
  while (largest > 0 && largest * scale < 1e3) scale *= 10;
  return scale;
}

/// Fortran's F8.2. A decimal point overrides the format's, so large values give up their decimals.
void append_field(std::string& text, double value) {
  const double size = value < 0 ? -10 * value : value;
  const int decimals = size < 99999 ? 2 : size < 999999 ? 1 : 0;
  auto digits = std::llround(std::fabs(value) * (decimals == 2 ? 100 : decimals == 1 ? 10 : 1));
  const bool negative = value < 0 && digits > 0;
  text.append(8, ' ');
  char* place = &text.back();
  for (int written = 0; written <= decimals || digits > 0; ++written, digits /= 10) {
    if (written == decimals) *place-- = '.';
    *place-- = static_cast<char>('0' + digits % 10);
  }
  if (negative) *place = '-';
}

std::string mtz_bytes(const Result& result, const std::vector<MapTerm>& terms, std::string_view mark,
                      ThreadPool& threads) {
  gemmi::Mtz mtz(true);
  mtz.title = verdict_mark(result);
  mtz.history = {fmt::format("From sixfold {}. FreeR_flag 0 is the test set.{}", kProgramVersion, mark)};
  mtz.sort_order = {1, 2, 3, 0, 0};
  mtz.set_spacegroup(result.dataset.data.space_group);
  carry_over_source(result.dataset.data.source, mtz);
  mtz.set_cell_for_all(result.dataset.data.cell);
  declare_columns(mtz, result.dataset.data);
  mtz.nreflections = static_cast<int>(terms.size());
  mtz.data.resize(terms.size() * mtz.columns.size());
  threads.for_ranges(terms.size(), kRowsPerTask, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) fill_row(result, terms[i], &mtz.data[i * mtz.columns.size()]);
  });
  std::string bytes;
  mtz.write_to_string(bytes);
  return bytes;
}

}  // namespace

void write_mtz(const Result& result, StagedFile& file, ThreadPool& threads) {
  file.write(mtz_bytes(result, result.fit->terms, "", threads));
}

void write_refined_mtz(const Result& result, StagedFile& file, ThreadPool& threads) {
  file.write(mtz_bytes(result, result.refined->fit.terms, kRefinedMark, threads));
}

bool fits_hklf_format(const ModelFit& fit) {
  return std::ranges::all_of(fit.terms,
                             [](const MapTerm& term) { return std::ranges::min(term.hkl) >= -999; });
}

void write_hklf(const Result& result, StagedFile& file, ThreadPool& threads) {
  const std::vector<MapTerm>& terms = result.fit->terms;
  const double scale = hklf_scale(result.dataset.data);
  std::vector<std::string> pieces(terms.size() / kRowsPerTask + 1);
  threads.for_ranges(terms.size(), kRowsPerTask, [&](std::size_t begin, std::size_t end) {
    std::string text;
    for (std::size_t i = begin; i < end; ++i) {
      if (terms[i].reflection < 0) continue;
      const Reflection& reflection = result.dataset.data.reflections[terms[i].reflection];
      const auto [h, k, l] = reflection.hkl;
      const auto [value, sigma] = intensity_of(result.dataset.data, reflection);
      fmt::format_to(std::back_inserter(text), FMT_COMPILE("{:4}{:4}{:4}"), h, k, l);
      append_field(text, scale * value);
      append_field(text, std::max(scale * sigma, 0.01));
      text += reflection.flag == FreeFlag::Free ? "  -1\n" : "   1\n";  // SHELXL's mark of the test set.
    }
    pieces[begin / kRowsPerTask] = std::move(text);
  });
  for (const std::string& piece : pieces) file.write(piece);
  file.write("   0   0   0    0.00    0.00   0\n");
}

}  // namespace sixfold
