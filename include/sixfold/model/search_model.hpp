// From a model as it was downloaded to one that stands for the crystal's own molecule.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sixfold/model/body.hpp"
#include "sixfold/model/sequence.hpp"

namespace sixfold {

struct PreparedModel {
  Body body;
  std::optional<double> identity;      ///< Over its aligned residues. Nothing if no chain matches a sequence.
  double evidence = 0;                 ///< The log odds that its chains and their sequences are related.
  std::vector<std::size_t> sequences;  ///< Each as often as it has copies of it.
  std::vector<std::string> members;    ///< The other files of an ensemble.
  bool is_whole_file = false;          ///< It keeps what the sequences do not account for.
};

enum class ChainChoice {
  Matching,  ///< One for each sequence.
  All,
};

/// Aligns each chain to the sequences. A chain that matches one loses what does not align, takes its names
/// and numbers, has its other side chains cut back, and gets more B where the two are unlike. If chains or
/// whole domains were dropped, a second model keeps them. With no match, the body is returned as it is.
std::vector<PreparedModel> prune_to_sequences(const Body& body, std::span<const Sequence> sequences,
                                              ChainChoice choice, std::vector<std::string>& notes);

/// Whether its residues have names of their own, as those of a polyalanine model have not.
bool has_own_sequence(const Body& body);

/// The models superposed on the first that has a fellow, and trimmed where they disagree. Those of another
/// fold are left out; nothing is returned if all are.
std::optional<PreparedModel> join_as_ensemble(std::span<const PreparedModel> models,
                                              std::vector<std::string>& notes);

}  // namespace sixfold
