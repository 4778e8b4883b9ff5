// The table of a batch's jobs, as typed or as a spreadsheet saved it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace sixfold {

struct ManifestRow {
  int line = 0;
  std::string id;
  std::string command;  ///< run, mr or validate; empty for the batch's own.
  std::string data;
  std::string model;  ///< In the syntax of --model.
  std::vector<std::string> options;
  std::string fault;  ///< Unless empty, why this row cannot be run. Other rows are not affected.
};

/// Throws InputError for a fault of the whole table: its header, or an id that is missing, unsafe or
/// repeated.
std::vector<ManifestRow> parse_manifest(std::string_view bytes, const std::string& name);
std::vector<ManifestRow> read_manifest(const std::filesystem::path& path);

/// Rows with an id and data alone. An id is its file's name with no extension, after as many of its folders'
/// as tell it from the others. Throws InputError if none do.
std::vector<ManifestRow> rows_for_data_files(const std::vector<std::string>& paths);

/// Like "has a slash"; null if it can name a job's folder.
const char* objection_to_id(const std::string& id);

/// Splits at spaces, with a shell's quotes and backslashes but no expansion. Throws InputError.
std::vector<std::string> split_words(std::string_view text);

}  // namespace sixfold
