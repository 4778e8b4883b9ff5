// Outputs whose names others have fixed, and which no prefix ties together.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "sixfold/report/ownership.hpp"

namespace sixfold {

/// A hidden file in the folder keeps the seal of each file that was written.
class OwnFolder {
 public:
  /// Touches nothing. Throws InputError unless every one of `names` may be replaced.
  OwnFolder(std::filesystem::path folder, const std::vector<std::string>& names, Protection protection);

  /// Unless it is the user's, or an input.
  void remove_earlier(const std::string& name) const;
  /// Throws ResourceError, or InputError if a user's file has appeared under the name.
  void write(const std::string& name, std::string_view content);

 private:
  bool is_sealed(const std::string& name) const;
  void check(const std::string& name) const;

  std::filesystem::path folder_;
  Protection protection_;
  std::map<std::string, std::string> seals_;
};

}  // namespace sixfold
