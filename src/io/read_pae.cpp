#include "sixfold/io/read_pae.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "input_file.hpp"

namespace sixfold {
namespace io {
namespace {

using PaeJson = nlohmann::json;

float error_in(const PaeJson& value, std::size_t row, const InputFile& file) {
  constexpr double kLargestError = 1000;
  if (!value.is_number() || !(value >= 0 && value <= kLargestError))
    file.fail(fmt::format("row {} of the PAE holds something that is not an error in Å", row + 1));
  return value.get<float>();
}

ErrorMatrix matrix_of_rows(const PaeJson& rows, const InputFile& file) {
  if (!rows.is_array() || rows.empty()) file.fail("its PAE is not a list of rows");
  ErrorMatrix matrix{rows.size()};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!rows[i].is_array() || rows[i].size() != rows.size())
      file.fail(
          fmt::format("the PAE has {0} rows, but row {1} is not a list of {0} numbers", rows.size(), i + 1));
    for (const PaeJson& value : rows[i]) matrix.values.push_back(error_in(value, i, file));
  }
  return matrix;
}

/// The AlphaFold database's first form lists each pair of residues.
ErrorMatrix matrix_of_pairs(const PaeJson& entry, const InputFile& file) {
  const auto first = entry.at("residue1").get<std::vector<std::int64_t>>();
  const auto second = entry.at("residue2").get<std::vector<std::int64_t>>();
  const PaeJson& errors = entry.at("distance");
  const std::int64_t size = std::llround(std::sqrt(errors.size()));
  if (size == 0 || size * size != std::ssize(first) || first.size() != second.size() ||
      first.size() != errors.size())
    file.fail("residue1, residue2 and distance do not list every pair of residues");
  ErrorMatrix matrix{static_cast<std::size_t>(size), std::vector<float>(errors.size(), -1)};
  for (std::size_t n = 0; n < errors.size(); ++n) {
    if (std::min(first[n], second[n]) < 1 || std::max(first[n], second[n]) > size) continue;
    matrix.values[(first[n] - 1) * size + second[n] - 1] = error_in(errors.at(n), first[n] - 1, file);
  }
  if (std::ranges::min(matrix.values) < 0)
    file.fail(fmt::format("residue1 and residue2 do not list every pair of residues 1 to {}", size));
  return matrix;
}

ErrorMatrix matrix_of_entry(const PaeJson& entry, const InputFile& file) {
  if (entry.contains("distance")) return matrix_of_pairs(entry, file);
  const char* key = entry.contains("pae") ? "pae" : "predicted_aligned_error";
  if (!entry.contains(key)) {
    file.fail(
        "holds no PAE; give ColabFold's scores, AlphaFold 3's full_data or confidences (not the summary), or "
        "a "
        "file with predicted_aligned_error");
  }
  ErrorMatrix matrix = matrix_of_rows(entry[key], file);
  if (!entry.contains("token_chain_ids")) return matrix;
  const auto chains = entry.at("token_chain_ids").get<std::vector<std::string>>();
  const auto numbers = entry.at("token_res_ids").get<std::vector<int>>();
  if (chains.size() != matrix.size || numbers.size() != matrix.size)
    file.fail(fmt::format("the PAE has {} rows, but there are {} token_chain_ids and {} token_res_ids",
                          matrix.size, chains.size(), numbers.size()));
  for (std::size_t row = 0; row < matrix.size; ++row) matrix.tokens.emplace_back(chains[row], numbers[row]);
  return matrix;
}

}  // namespace
}  // namespace io

ErrorMatrix read_pae(const std::filesystem::path& path, const MemoryFiles& memory) {
  if (path.extension() == ".pkl" || path.extension() == ".npz" || path.extension() == ".npy")
    throw InputError(path.filename().string() +
                     ": Python's own formats are not read; give pae= the predictor's .json file");
  const io::InputFile file(path, FileKind::AlignedErrors, memory);
  try {
    const io::PaeJson json = io::PaeJson::parse(file.content());
    return io::matrix_of_entry(json.is_array() && json.size() == 1 ? json[0] : json, file);
  } catch (const io::PaeJson::parse_error& error) {
    file.fail(fmt::format("byte {}: not JSON; give pae= the predictor's .json file", error.byte));
  } catch (const io::PaeJson::exception& error) {
    file.fail(std::string("not a PAE as predictors write it: ") + error.what());
  }
}

}  // namespace sixfold
