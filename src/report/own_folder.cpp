#include "sixfold/report/own_folder.hpp"

#include <algorithm>
#include <system_error>
#include <utility>

#include <nlohmann/json.hpp>

#include "seals.hpp"
#include "sixfold/report/atomic_file.hpp"

namespace sixfold {
namespace {

constexpr const char* kSealsFile = ".sixfold-checksums.json";

}  // namespace

OwnFolder::OwnFolder(std::filesystem::path folder, const std::vector<std::string>& names,
                     Protection protection)
    : folder_(std::move(folder)), protection_(std::move(protection)) {
  const auto record = nlohmann::json::parse(read_whole(folder_ / kSealsFile), nullptr, false);
  for (const auto& [name, seal] : record.items())
    if (seal.is_string()) seals_[name] = seal;
  for (const std::string& name : names) check(name);
}

bool OwnFolder::is_sealed(const std::string& name) const {
  const auto seal = seals_.find(name);
  std::error_code absent;
  return seal != seals_.end() && is_regular_file(symlink_status(folder_ / name, absent)) &&
         seal->second == seal_of(folder_ / name);
}

void OwnFolder::check(const std::string& name) const {
  check_replaceable(folder_ / name, "", {protection_.inputs, protection_.overwrite || is_sealed(name)});
}

void OwnFolder::remove_earlier(const std::string& name) const {
  std::error_code ignored;
  const auto is_this = [&](const std::filesystem::path& input) {
    return equivalent(input, folder_ / name, ignored);
  };
  if (is_sealed(name) && std::ranges::none_of(protection_.inputs, is_this)) remove(folder_ / name, ignored);
}

void OwnFolder::write(const std::string& name, std::string_view content) {
  check(name);
  StagedFile file(folder_ / name);
  file.write(content);
  // The seal comes first, so that a kill leaves no file without one.
  seals_[name] = seal_of(staging_path(folder_ / name));
  write_file_atomically(folder_ / kSealsFile, nlohmann::json(seals_).dump(2) + "\n");
  file.close();
  move_into_place(folder_ / name);
}

}  // namespace sixfold
