// sixfold for other programs. This is the only installed header; docs/api.md describes it.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#define SIXFOLD_EXPORT __attribute__((visibility("default")))

namespace sixfold {
inline namespace v1 {

/// Another file for the same component, with its own part and PAE.
struct AlternativeModel {
  std::filesystem::path file;
  std::string chain{};
  std::string residues{};
  std::filesystem::path pae{};
};

struct SearchModel {
  std::filesystem::path file;
  std::optional<int> copies;  ///< Empty to let the search decide.
  double identity = 1;        ///< Of its sequence with the crystal's, from 0 to 1. At 1, a sequence decides.
  std::optional<double> rms;  ///< Its expected error in Å, in place of the estimate from identity.
  std::string b{};  ///< What its B column holds: "plddt", "rmsd" (in Å) or "b". Empty to judge by the values.
  std::string chain{};          ///< Like "A+B". Empty for all.
  std::string residues{};       ///< Like "10-200". Empty for all.
  std::filesystem::path pae{};  ///< Its predicted aligned errors.
  std::vector<AlternativeModel> alternatives{};
};

struct ReflectionColumn {
  std::string label;
  char type = 'R';  ///< As in an MTZ: J for intensities, F for amplitudes, Q for sigmas, I for flags.
  std::vector<float> values;  ///< One for each index. NaN where unmeasured.
};

struct ReflectionTable {
  std::array<double, 6> cell{};
  std::string space_group;
  std::vector<std::array<int, 3>> hkl;
  std::vector<ReflectionColumn> columns;
  double wavelength = 0;  ///< In Å; 0 if unknown.
};

/// The content of an MTZ file, for Problem::files. Throws std::invalid_argument.
SIXFOLD_EXPORT std::string to_mtz(const ReflectionTable& table);

struct Problem {
  std::filesystem::path data;
  std::vector<SearchModel> models;
  std::filesystem::path prefix;      ///< Of the output files. With none, nothing is written.
  std::vector<std::string> options;  ///< Any other words of `sixfold mr`, such as {"--depth", "full"}.
  bool overwrite = false;            ///< Replace files that are not sixfold's own too, but never an input.
  /// Files held in memory, not gzipped. Wherever the problem names one of these paths, but for restraints,
  /// its content is read and the disk is not.
  std::map<std::filesystem::path, std::string> files{};
  bool keep_outputs = false;                       ///< In Answer::outputs, with or without a prefix.
  std::vector<std::filesystem::path> sequences{};  ///< FASTA or PIR files, to which the models are pruned.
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

/// The whole cell, x fastest. It lasts as long as the KeptOutputs that gave it.
struct MapView {
  std::array<int, 3> size{};
  std::span<const float> values;  ///< Empty if nothing was placed.
};

/// A job's output files, each made in memory when it is asked for. Several threads may ask at once.
class KeptOutputs {
 public:
  virtual ~KeptOutputs() = default;

  /// Of the files that there are, such as "_model.cif".
  virtual std::vector<std::string> suffixes() const = 0;
  /// The content of PREFIX + `suffix`. Throws std::invalid_argument if there is no such file.
  virtual std::string file(std::string_view suffix) const = 0;
  /// The columns of such a file, which must be an MTZ.
  virtual ReflectionTable reflections(std::string_view suffix) const = 0;
  /// 2mFo − DFc and mFo − DFc, of the refined model if there is one.
  virtual MapView weighted_map() const = 0;
  virtual MapView difference_map() const = 0;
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
  std::string failure{};                         ///< With the verdict "error": the reason, with whole paths.
  std::shared_ptr<const KeptOutputs> outputs{};  ///< With Problem::keep_outputs, unless the job failed.
};

struct CardSummary {
  int index = 0;
  std::string name;
  bool is_gpu = false;
  std::uint64_t budget_bytes = 0;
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

  /// Waits for them to start. Throws std::invalid_argument for a card that does not exist, and
  /// std::runtime_error if a GPU was demanded and there is none.
  std::vector<CardSummary> cards();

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

struct OptionSummary {
  std::string name;   ///< Like "--depth".
  std::string value;  ///< Like "FILE" or "auto|quick|full"; empty for a switch.
  std::string help;
  bool hardware = false;  ///< It belongs to the Solver, and not to a Problem.
};

/// The options that a Problem or a Solver takes.
SIXFOLD_EXPORT std::vector<OptionSummary> known_options();

/// Like "0.2.0".
SIXFOLD_EXPORT const char* version();

}  // namespace v1
}  // namespace sixfold
