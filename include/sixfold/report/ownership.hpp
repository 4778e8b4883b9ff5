// The one place that decides whether a file may be removed or replaced.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace sixfold {

struct Protection {
  std::vector<std::filesystem::path> inputs;  ///< Never replaced.
  bool overwrite = false;                     ///< The user's other files may be.
  bool simulating = false;                    ///< What `simulate` wrote is data to every other command.
  bool refining = false;                      ///< If not, a user's PREFIX_refined file is in nobody's way.
};

enum class Owner { Nobody, Sixfold, User };

/// Whose PREFIX + `suffix` is, by its contents: nobody's if it is absent or empty, and the user's if it is a
/// link or was edited. Throws InputError unless it may go. A file that holds `replacement` already loses
/// nothing.
Owner check_replaceable(const std::filesystem::path& prefix, std::string_view suffix,
                        const Protection& protection, std::string_view replacement = {});

/// Throws InputError if writing `output` would replace one of `inputs`, by whatever names they are reached.
void refuse_to_replace_input(const std::filesystem::path& output,
                             const std::vector<std::filesystem::path>& inputs);

/// Checksums by which a file is known again, whole or cut short, and told from an edited one.
std::string seal_of(const std::filesystem::path& file);
/// The member of PREFIX_run.json that maps each output's suffix to its seal.
inline constexpr const char* kSealsKey = "checksums";

/// A simulated MTZ's history has such a line for its own rows, under ".mtz", and for each file beside it.
std::string simulation_seal(std::string_view suffix, std::string_view content);
inline constexpr const char* kSimulationTitle = "Simulated by sixfold";

}  // namespace sixfold
