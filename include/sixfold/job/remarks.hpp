// What a job has to say besides its answer: what it read, and what it warns of.
#pragma once

#include <cstddef>
#include <string>
#include <variant>
#include <vector>

namespace sixfold {

struct InputSummary {
  std::string role;  ///< "data", "model", "fixed", "reference", "sequence" or "free flags".
  std::string name;  ///< Base name.
  std::string format;
  std::vector<std::string> notes;
};

namespace warnings {

struct SearchCutShort {};
struct OffReference {
  std::string reference;
};
struct SequenceNotCovered {
  double coverage = 0;  ///< By mass.
};
struct MuchSolvent {
  double solvent_share = 0;
};
/// Though no other group was to be tried.
struct GroupOfPlacedPart {
  std::string found;
  std::string given;
};
struct LibraryFilesSkipped {
  std::size_t count = 0;
};
struct BijvoetPairsSwapped {
  float deepest_hole = 0;  ///< In rms deviations of the anomalous map.
};
struct CellAssumed {
  std::string model;
};
struct NotRefined {
  std::string obstacle;  ///< The error that stopped it.
};
struct RefinementCutShort {
  bool began = false;
};
struct NoPdbFile {
  std::string stem;    ///< Like "_model".
  std::string excess;  ///< What the format cannot hold.
};

}  // namespace warnings

/// A string is what reading or preparing an input had to say of it.
using Warning =
    std::variant<std::string, warnings::SearchCutShort, warnings::OffReference, warnings::SequenceNotCovered,
                 warnings::MuchSolvent, warnings::GroupOfPlacedPart, warnings::LibraryFilesSkipped,
                 warnings::BijvoetPairsSwapped, warnings::CellAssumed, warnings::NotRefined,
                 warnings::RefinementCutShort, warnings::NoPdbFile>;

struct Remarks {
  std::vector<InputSummary> inputs;
  std::vector<Warning> warnings;

  void add_warnings(const std::vector<std::string>& lines) {
    warnings.insert(warnings.end(), lines.begin(), lines.end());
  }

  /// To the first input of that role, and of that name unless it is empty.
  void add_notes(const std::string& role, const std::string& name, const std::vector<std::string>& notes) {
    for (InputSummary& input : inputs) {
      if (input.role != role || (!name.empty() && input.name != name)) continue;
      input.notes.insert(input.notes.end(), notes.begin(), notes.end());
      return;
    }
  }
};

}  // namespace sixfold
