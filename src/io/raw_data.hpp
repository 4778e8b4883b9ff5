// Reflections as a file lists them: what each parser delivers, and what is then merged.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "input_file.hpp"
#include "lattice.hpp"
#include "sixfold/io/read_reflections.hpp"

namespace sixfold::io {

/// Which Bijvoet mate of its index a value belongs to. A file with one value a row lists `Plus`.
enum class Mate : std::uint8_t { Mean, Plus, Minus };

/// A free flag before its convention is known. Values above 253 are held as 253.
using FlagCode = std::uint8_t;
inline constexpr FlagCode negative_flag = 254;
inline constexpr FlagCode no_flag = 255;
FlagCode flag_code(float value);
using FlagCounts = std::array<std::size_t, 256>;
/// The code that marks the test set, or `no_flag`. Of many codes in like shares it is `usual`.
FlagCode find_free_code(const FlagCounts& counts, FlagCode usual = 0);
FreeFlag meaning_of(FlagCode code, FlagCode free_code);

/// A sigma of about 2%, for values that have none.
class StandInSigma {
 public:
  StandInSigma() = default;
  explicit StandInSigma(std::vector<float> sizes);
  float operator()(float value) const { return floor_ + 0.02F * std::abs(value); }

 private:
  float floor_ = 0;
};

/// 16 bytes, since a file may hold a hundred million.
struct RawValue {
  std::array<std::int16_t, 3> hkl;
  Mate mate;
  FlagCode flag;
  Measurement measurement;

  gemmi::Miller index() const { return {hkl[0], hkl[1], hkl[2]}; }
  void set_index(const gemmi::Miller& index) {
    for (std::size_t i = 0; i < 3; ++i) hkl[i] = static_cast<std::int16_t>(index[i]);
  }
};

/// The records of a SHELX .ins or .res file that bear on the data.
struct ShelxInstructions {
  StatedCrystal crystal;
  int hklf = 0;
  double wavelength = 0;
  std::optional<gemmi::Mat33> index_matrix;  ///< From the file's indices to those of the cell.
};

struct RawData {
  /// Counts the row as unmeasured if no value in it is measured. `place` is its line or row.
  void add_row(const InputFile& file, std::size_t place, const gemmi::Miller& hkl, Measurement plus,
               Measurement minus = {}, Measurement mean = {}, FlagCode flag = no_flag);

  ReflectionFile result;  ///< All but its data.
  StatedCrystal crystal;
  std::optional<Quantity> quantity;               ///< Empty if the file does not say.
  std::optional<FlagCode> free_code;              ///< Set if the format fixes which flag marks the test set.
  std::optional<ShelxInstructions> instructions;  ///< Present for SHELX files.
  FlagCode usual_free_code = 0;                   ///< Of many bins.
  bool merged = true;
  bool has_data_sets = false;  ///< Whether the parser has heeded `--dataset`.
  const char* place_name = "line";
  std::vector<RawValue> values;
  /// Values with a sigma of zero, and their rows. They are kept only until a value has a sigma.
  std::vector<RawValue> bare_values;
  std::size_t bare_rows = 0;
  std::size_t rows = 0;
  std::size_t unmeasured_rows = 0;
};

using Labels = std::vector<std::string>;

RawData parse_mtz(const InputFile& file, const ReflectionOptions& options);
RawData parse_reflection_cif(const InputFile& file, const ReflectionOptions& options);
RawData parse_xds(const InputFile& file, const ReflectionOptions& options);
RawData parse_scalepack(const InputFile& file);
RawData parse_unmerged_scalepack(const InputFile& file);
RawData parse_cns(const InputFile& file, const Labels& labels);
RawData parse_crystfel(const InputFile& file, const Labels& labels);
/// SHELX HKLF 3 or 4, or a plain table.
RawData parse_hkl_text(const InputFile& file, const ReflectionOptions& options);

/// The values of a file whose sigmas are all zero get stand-in sigmas.
void adopt_bare_values(RawData& raw);

StatedCrystal parse_mtz_crystal(const InputFile& file);
StatedCrystal parse_crystfel_cell(const InputFile& file);
ShelxInstructions parse_shelx_instructions(std::string_view text);

/// Settles the cell and space group of `raw.result.data`, and brings the indices into their frame.
void settle_crystal(const InputFile& file, const ReflectionOptions& options, RawData& raw);
/// Fills `raw.result.data.reflections`. The result does not depend on the order of the values.
void merge(const InputFile& file, RawData& raw);
/// Finds the flags' convention, and replaces each code by a FreeFlag.
void interpret_flags(const InputFile& file, std::optional<int> free_value, RawData& raw);

ReflectionFile parse_reflections(const InputFile& file, const ReflectionOptions& options);

}  // namespace sixfold::io
