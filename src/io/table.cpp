#include "table.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "text.hpp"

namespace sixfold::io {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool erase_part(std::string& text, std::string_view part) {
  const std::size_t place = text.find(part);
  if (place != std::string::npos) text.erase(place, part.size());
  return place != std::string::npos;
}

/// The scale k of I = k F², by which amplitudes of mates join a mean intensity.
float squared_amplitude_scale(const ColumnTable& table, const SeriesReader& intensity,
                              const SeriesReader& amplitude) {
  double intensities = 0;
  double squares = 0;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const Measurement i = intensity(row);
    const Measurement f = amplitude(row);
    if (!i.measured() || !f.measured()) continue;
    intensities += i.value;
    squares += static_cast<double>(f.value) * f.value;
  }
  return intensities > 0 && squares > 0 ? static_cast<float>(intensities / squares) : 1;
}

Measurement squared(Measurement f, float scale) {
  if (!f.measured() || f.value < 0) return {};
  return {scale * f.value * f.value, scale * f.sigma * (2 * f.value + f.sigma)};
}

}  // namespace

SeriesReader::SeriesReader(const ColumnTable& table, const std::optional<Series>& series)
    : table_(table), series_(series) {
  if (!series || series->sigma) return;
  std::vector<float> sizes(table.rows());
  for (std::size_t row = 0; row < sizes.size(); ++row) sizes[row] = std::abs(table.at(row, series->value));
  stand_in_ = StandInSigma(std::move(sizes));
}

Measurement SeriesReader::operator()(std::size_t row) const {
  if (!series_) return {};
  const float value = table_.at(row, series_->value);
  return {value, series_->sigma ? table_.at(row, *series_->sigma) : stand_in_(value)};
}

char type_from_label(std::string_view label) {
  using namespace column_type;
  std::string name = upper(label);
  if (contains(name, "/") || contains(name, "OVER")) return other;  // A ratio, such as I/sigma.
  for (const auto& [symbol, spelt] :
       {std::pair<std::string_view, const char*>{"²", "2"}, {"\xb2", "2"}, {"σ", "SIG"}}) {
    if (const std::size_t at = name.find(symbol); at != std::string::npos)
      name.replace(at, symbol.size(), spelt);
  }
  const bool signed_label =
      name.ends_with('+') || name.ends_with('-') || contains(name, "(+)") || contains(name, "(-)");
  std::erase_if(name, [](char c) { return !is_letter(c) && !is_digit(c); });
  if (is_one_of(name, {"H", "K", "L", "INDEXH", "INDEXK", "INDEXL"})) return index;
  if (contains(name, "FREE") || is_one_of(name, {"TEST", "FLAG", "STATUS"})) return integer;
  erase_part(name, "PDBX");
  const bool mate = erase_part(name, "PLUS") || erase_part(name, "MINUS") || signed_label;
  const bool is_sigma = erase_part(name, "SIGMA") || erase_part(name, "SIG") || name.starts_with("SD") ||
                        name.starts_with("ESD") || name.starts_with("ERR") ||
                        is_one_of(name, {"S", "SI", "SF", "DI", "DF"});
  if (is_sigma) return !mate ? sigma : contains(name, "F") ? mate_amplitude_sigma : mate_intensity_sigma;
  if (is_one_of(name, {"DANO", "ANOMDIFFERENCE"})) return difference;
  if (name.starts_with("PH")) return phase;
  if (name.starts_with("FOM") || name.starts_with("FRAC") || name.starts_with("FRAME") ||
      is_one_of(name, {"ID", "IDX", "INDEX", "ISYM", "ISET", "IMAGE", "FILE"}))
    return other;
  const bool is_square = name.starts_with("FSQ") || is_one_of(name, {"F2", "FO2", "FOBS2", "F2OBS", "FOSQ"});
  if (name.starts_with('I') || is_square) return mate ? mate_intensity : intensity;
  if (name.starts_with('F') || name.starts_with("AMP")) return mate ? mate_amplitude : amplitude;
  return other;
}

std::optional<std::size_t> ColumnTable::find_type(char type) const {
  const auto found = std::ranges::find(columns, type, &Column::type);
  return found == columns.end() ? std::nullopt : std::optional<std::size_t>(found - columns.begin());
}

std::optional<std::size_t> ColumnTable::find_label(std::string_view label) const {
  auto found = std::ranges::find(columns, label, &Column::label);
  if (found == columns.end())
    found =
        std::ranges::find(columns, upper(label), [](const Column& column) { return upper(column.label); });
  return found == columns.end() ? std::nullopt : std::optional<std::size_t>(found - columns.begin());
}

std::array<std::size_t, 3> index_columns(const InputFile& file, const ColumnTable& table) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < table.columns.size(); ++i)
    if (table.columns[i].type == column_type::index) found.push_back(i);
  if (found.size() < 3) file.fail("lacks one of the columns H, K and L");
  std::array<std::size_t, 3> columns{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto named = std::ranges::find_if(
        found, [&](std::size_t i) { return upper(table.columns[i].label).ends_with("HKL"[axis]); });
    if (named == found.end()) return {found[0], found[1], found[2]};
    columns[axis] = *named;
  }
  return columns;
}

gemmi::Miller index_at(const InputFile& file, const ColumnTable& table, std::size_t row,
                       const std::array<std::size_t, 3>& columns) {
  gemmi::Miller hkl{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const float value = table.at(row, columns[axis]);
    if (!(std::abs(value) < 1e6F) || value != static_cast<float>(static_cast<int>(value)))
      file.fail(fmt::format("reflection {}, column {}: {} is not a Miller index; the file is damaged",
                            row + 1, table.columns[columns[axis]].label, value));
    hkl[axis] = static_cast<int>(value);
  }
  return hkl;
}

void extract(const InputFile& file, const ColumnTable& table, const ColumnChoice& choice, RawData& raw) {
  const auto indices = index_columns(file, table);
  const SeriesReader read_mean(table, choice.mean);
  const SeriesReader read_difference(table, choice.difference);
  const SeriesReader read_plus(table, choice.mates ? std::optional((*choice.mates)[0]) : std::nullopt);
  const SeriesReader read_minus(table, choice.mates ? std::optional((*choice.mates)[1]) : std::nullopt);
  raw.quantity = choice.mean ? choice.mean->quantity : (*choice.mates)[0].quantity;
  const bool square_mates = choice.mates && (*choice.mates)[0].quantity != raw.quantity;
  const float scale = square_mates ? squared_amplitude_scale(table, read_mean, read_plus) : 1;
  raw.place_name = "reflection";
  raw.values.reserve(table.rows() * (choice.mates || choice.difference ? 3 : 1));

  for (std::size_t row = 0; row < table.rows(); ++row) {
    Measurement mean = read_mean(row);
    Measurement plus = read_plus(row);
    Measurement minus = read_minus(row);
    if (square_mates) {
      plus = squared(plus, scale);
      minus = squared(minus, scale);
    } else if (choice.difference) {
      const Measurement difference = read_difference(row);
      const float sigma = difference.sigma / std::sqrt(2.F);
      if (mean.measured()) {
        plus = {mean.value + difference.value / 2, sigma};
        minus = {mean.value - difference.value / 2, sigma};
      }
    } else if (!choice.mates) {
      std::swap(mean, plus);  // Friedel mates may have rows of their own.
    }
    raw.add_row(file, row + 1, index_at(file, table, row, indices), plus, minus, mean,
                choice.flag ? flag_code(table.at(row, *choice.flag)) : no_flag);
  }
}

}  // namespace sixfold::io
