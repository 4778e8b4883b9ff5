// sixfold for other programs. This is the only installed header; docs/api.md describes it.
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#define SIXFOLD_EXPORT __attribute__((visibility("default")))

namespace sixfold {
inline namespace v1 {

struct SearchModel {
  std::filesystem::path file;
  std::optional<int> copies;  ///< Empty to let the search decide.
  double identity = 1;        ///< Of its sequence with the crystal's, from 0 to 1.
  std::optional<double> rms;  ///< Its expected error in Å, in place of the estimate from identity.
  std::string b{};  ///< What its B column holds: "plddt", "rmsd" (in Å) or "b". Empty to judge by the values.
};

struct Problem {
  std::filesystem::path data;
  std::vector<SearchModel> models;
  std::filesystem::path prefix;      ///< Of the output files. With none, nothing is written.
  std::vector<std::string> options;  ///< Any other words of `sixfold mr`, such as {"--depth", "full"}.
  bool overwrite = false;            ///< Replace files that are not sixfold's own too, but never an input.
};

/// Callbacks may be empty. They may come from any thread of the job, but never two at once, and must not
/// throw.
struct Control {
  /// The step under way, and the share of it that is done, from 0 to 1.
  std::function<void(std::string_view step, double done)> on_progress;
  std::function<void(std::string_view line)> on_message;
  std::function<void(std::string_view line)> on_warning;
  std::stop_token stop;
};

/// Each value but the last is the exit code that the program would give.
enum class Status {
  Solved = 0,
  InternalError = 1,
  BadInput = 2,
  NoSolution = 3,
  Open = 4,  ///< Partial or uncertain.
  OutOfResources = 5,
  Cancelled = 130
};

/// x_placed = rotation · x_input + translation, by rows, in orthogonal Å.
struct Copy {
  std::string model;
  std::array<std::array<double, 3>, 3> rotation{};
  std::array<double, 3> translation{};
  std::optional<double> llg;
  std::optional<double> tfz;
};

struct Answer {
  Status status = Status::InternalError;
  std::string verdict = "error";  ///< "solved", "partial", "uncertain", "no_solution" or "error".
  std::string reason;
  std::string space_group;
  std::array<double, 6> cell{};
  std::string reindex;
  std::optional<double> llg;
  std::optional<double> tfz;
  std::optional<double> r_work;
  std::optional<double> r_free;
  std::vector<Copy> copies;
  std::vector<std::string> warnings;
  std::string json;                      ///< The whole result, as in PREFIX.json.
  std::optional<double> refined_r_work;  ///< Empty unless the model was refined, as is the next.
  std::optional<double> refined_r_free;
};

/// Cards and threads, kept warm from one job to the next. Several threads may use one at once.
/// A job that fails or is cancelled says so in its Answer, and does not throw.
class SIXFOLD_EXPORT Solver {
 public:
  /// Takes hardware options, such as {"--device", "cpu"}. Throws std::invalid_argument for a bad one.
  explicit Solver(const std::vector<std::string>& options = {});
  ~Solver();
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;

  /// Molecular replacement, like `sixfold mr`.
  Answer solve(const Problem& problem, const Control& control = {});
  /// Fits and judges a model that is already placed, like `sixfold validate`.
  Answer validate(const Problem& problem, const Control& control = {});
  /// Validates or searches as need be, and then refines, like `sixfold run`.
  Answer run(const Problem& problem, const Control& control = {});
  /// Refines a model where it stands, like `sixfold refine`.
  Answer refine(const Problem& problem, const Control& control = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// One job, on the default hardware.
inline Answer solve(const Problem& problem, const Control& control = {}) {
  return Solver().solve(problem, control);
}
inline Answer validate(const Problem& problem, const Control& control = {}) {
  return Solver().validate(problem, control);
}

/// Like "0.1.0".
SIXFOLD_EXPORT const char* version();

}  // namespace v1
}  // namespace sixfold
