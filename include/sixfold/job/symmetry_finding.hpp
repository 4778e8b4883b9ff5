// What a job found of point groups other than the data's, as values.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sixfold/crystal/indexing.hpp"
#include "sixfold/mr/verdict/verdict.hpp"

namespace sixfold {

/// Why subgroups were tried.
enum class SymmetrySign { AskedFor, TwinLike, NoRoom, ClashAcrossAxis, PoorFit, HalfEmpty };

/// The data's own point group, or one of its subgroups.
struct PointGroupTrial {
  const gemmi::SpaceGroup* group = nullptr;  ///< Without screw axes, if nothing was placed.
  Indexing indexing;                         ///< From the indices that the data came with.
  int domains = 1;                           ///< Of the twin that it would be.
  bool has_room = true;                      ///< For the model.
  std::optional<Verdict> verdict;            ///< Of its search, if there was one.
  std::size_t copies = 0;
  std::optional<double> llg;  ///< Cross-validated, on the reflections that all trials share.
  /// Over the data's own group, by the whole distribution of a twin's intensities; also cross-validated.
  std::optional<double> twin_llg;
};

struct SubgroupFinding {
  SymmetrySign sign = SymmetrySign::AskedFor;
  std::vector<PointGroupTrial> trials;  ///< The data's own is first.
  std::size_t chosen = 0;
  std::optional<std::size_t> rival;  ///< If the choice is open.
  bool out_of_time = false;
};

/// A higher space group that the placed chains obey, or nearly.
struct FurtherSymmetry {
  const gemmi::SpaceGroup* group = nullptr;
  Indexing indexing;                  ///< From the answer's indices.
  double rmsd = 0;                    ///< Of the trace from its image, in Å.
  std::optional<double> correlation;  ///< Of the amplitudes that it relates: the least for any operator.
  bool is_twin_law = false;           ///< The data obey it only through twinning.
  std::vector<std::string> chains;    ///< Its asymmetric unit.
  /// On the answer's axes, if its own is too far from this symmetry for the readers.
  std::optional<gemmi::UnitCell> cell_to_give;
};

struct SymmetryFinding {
  std::optional<SubgroupFinding> subgroups;
  std::optional<FurtherSymmetry> higher;  ///< The data obey it too.
  std::optional<FurtherSymmetry> pseudo;  ///< They do not.
};

}  // namespace sixfold
