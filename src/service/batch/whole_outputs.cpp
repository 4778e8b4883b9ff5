#include "sixfold/service/batch/whole_outputs.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <set>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "sixfold/report/outputs.hpp"
#include "sixfold/service/batch/system.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;

template <typename Integer>
std::uint64_t integer_at(std::string_view bytes, std::size_t offset) {
  Integer value = 0;
  if (offset + sizeof value <= bytes.size()) std::memcpy(&value, &bytes[offset], sizeof value);
  return value;
}

/// A header of 1,024 bytes, the symmetry records, and a float for each point.
std::uint64_t declared_map_bytes(std::string_view bytes) {
  const auto word = [&](std::size_t number) { return integer_at<std::uint32_t>(bytes, 4 * (number - 1)); };
  return 1024 + word(24) + sizeof(float) * word(1) * word(2) * word(3);
}

/// The superblock's end-of-file address, whose place depends on the superblock's version.
std::uint64_t declared_hdf5_bytes(std::string_view bytes) {
  return integer_at<std::uint64_t>(bytes, integer_at<std::uint8_t>(bytes, 8) == 0 ? 40 : 28);
}

bool reaches_its_end(const fs::path& extension, std::string_view bytes) {
  constexpr std::size_t kRecord = 80;
  constexpr std::size_t kSuperblock = 48;
  if (extension == ".json") return nlohmann::json::accept(bytes);
  if (extension == ".ccp4") return bytes.size() >= declared_map_bytes(bytes);
  if (extension == ".h5") return bytes.size() > kSuperblock && bytes.size() >= declared_hdf5_bytes(bytes);
  if (extension == ".mtz")
    return bytes.size() > kRecord && bytes.substr(bytes.size() - kRecord).starts_with("MTZENDOFHEADERS");
  if (!bytes.ends_with('\n')) return false;
  bytes.remove_suffix(1);
  const std::string_view last_line = bytes.substr(bytes.rfind('\n') + 1);
  if (extension == ".html") return last_line.ends_with("</html>");
  if (extension == ".txt") return last_line.starts_with("Written by sixfold");
  if (extension == ".pdb") return last_line.starts_with("END");
  if (extension == ".py") return last_line.ends_with("set_zoom(30)");
  if (extension == ".hkl") return last_line.starts_with("   0   0   0");
  return true;  // mmCIF and tables have no mark at their end.
}

std::set<fs::path> names_in_run_record(const fs::path& prefix) {
  const nlohmann::json record =
      nlohmann::json::parse(read_whole_file(prefix.native() + "_run.json").value_or(""), nullptr, false);
  const nlohmann::json::json_pointer list("/paths/outputs");
  std::set<fs::path> names;
  if (!record.contains(list)) return names;
  for (const nlohmann::json& path : record.at(list)) {
    if (path.is_string()) names.insert(fs::path(path.get<std::string>()).filename());
  }
  return names;
}

}  // namespace

bool outputs_look_whole(const fs::path& prefix) {
  const std::set<fs::path> written = names_in_run_record(prefix);
  return std::ranges::all_of(output_paths(prefix), [&](const fs::path& path) {
    const std::optional<std::string> bytes = read_whole_file(path);
    return bytes ? reaches_its_end(path.extension(), *bytes) : !written.contains(path.filename());
  });
}

}  // namespace sixfold
