// Reflections in labelled columns, and the choice among the columns.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "raw_data.hpp"

namespace sixfold::io {

/// The column types of MTZ, which the other formats borrow.
namespace column_type {
inline constexpr char index = 'H', intensity = 'J', amplitude = 'F', sigma = 'Q', difference = 'D';
inline constexpr char mate_intensity = 'K', mate_intensity_sigma = 'M', mate_amplitude = 'G',
                      mate_amplitude_sigma = 'L';
inline constexpr char integer = 'I', phase = 'P', symmetry = 'Y', batch = 'B', other = 'R';
}  // namespace column_type

struct Column {
  std::string label;
  char type = column_type::other;
  int dataset = 0;
  std::string dataset_name;
};

/// The type that a label such as `F_meas_au`, `sigma(I)` or `I(+)` implies.
char type_from_label(std::string_view label);

struct ColumnTable {
  std::vector<Column> columns;
  std::vector<float> values;  ///< By rows. NaN where missing.

  std::size_t rows() const { return columns.empty() ? 0 : values.size() / columns.size(); }
  float at(std::size_t row, std::size_t column) const { return values[row * columns.size() + column]; }
  std::optional<std::size_t> find_type(char type) const;
  /// Prefers the exact spelling, but accepts any case.
  std::optional<std::size_t> find_label(std::string_view label) const;
};

/// A value column and its sigma.
struct Series {
  std::size_t value = 0;
  std::optional<std::size_t> sigma;
  Quantity quantity = Quantity::Intensity;
};

/// Reads one series, with stand-in sigmas if it has none.
class SeriesReader {
 public:
  SeriesReader(const ColumnTable& table, const std::optional<Series>& series);
  Measurement operator()(std::size_t row) const;

 private:
  const ColumnTable& table_;
  std::optional<Series> series_;
  StandInSigma stand_in_;
};

struct ColumnChoice {
  std::optional<Series> mean;
  std::optional<std::array<Series, 2>> mates;
  std::optional<Series> difference;  ///< F(+) − F(−), where the mates themselves are not given.
  std::optional<std::size_t> flag;

  std::size_t first_column() const { return (mean ? *mean : mates.value()[0]).value; }
};

/// Follows `labels` if there are any. Says in `result` what it chose and what it passed over.
ColumnChoice choose_columns(const InputFile& file, const ColumnTable& table, const Labels& labels,
                            ReflectionFile& result);
bool has_observations(const InputFile& file, const ColumnTable& table);
/// The columns of intensities or amplitudes that are not calculated.
std::vector<std::size_t> observation_columns(const ColumnTable& table);
/// Which of the candidates, each a mean or two mates, are spread like differences: of either sign, far nearer
/// to the noise than another, or in step with the difference of two mates.
std::vector<bool> find_differences(const ColumnTable& table,
                                   const std::vector<std::vector<Series>>& candidates);

std::vector<std::size_t> flag_columns(const ColumnTable& table);
/// A usable test set, then flags for most of the column `observations`, then its own data set's, then the
/// first. Warns of columns that mark another test set.
std::optional<std::size_t> choose_flag_column(const ColumnTable& table, std::size_t observations,
                                              ReflectionFile& result);
/// For a table of flags with no observations: adds a column of ones, to stand for them.
ColumnChoice choose_flags_alone(const InputFile& file, ColumnTable& table, const Labels& labels,
                                ReflectionFile& result);

std::array<std::size_t, 3> index_columns(const InputFile& file, const ColumnTable& table);
gemmi::Miller index_at(const InputFile& file, const ColumnTable& table, std::size_t row,
                       const std::array<std::size_t, 3>& columns);
/// Adds the rows of the chosen columns to `raw`.
void extract(const InputFile& file, const ColumnTable& table, const ColumnChoice& choice, RawData& raw);

}  // namespace sixfold::io
