// Restrained maximum-likelihood refinement of coordinates and B factors.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sixfold/core/monitor.hpp"
#include "sixfold/maps/model_fit.hpp"
#include "sixfold/refine/geometry.hpp"

namespace sixfold {

class Scheduler;

struct RefinementOptions {
  bool thorough = false;  ///< Refine for longer, and try other rotamers and flipped peptides.
  /// The most cycles of each kind. By default the model and the data decide.
  std::optional<int> jelly_cycles;
  std::optional<int> restrained_cycles;
  /// Dictionary files, folders of them, and monomer libraries. The first to define a residue is used.
  std::vector<std::filesystem::path> dictionaries;
  /// Empty for a single crystal. Twin mates must share their free flag, and all R factors are then twinned.
  std::vector<TwinDomain> twin;
};

enum class CycleKind { Start, Jelly, Restrained, Rebuild };

/// The model after a cycle. The R factors are by the refinement's own scales, which differ slightly from
/// those of the maps.
struct RefinementCycle {
  CycleKind kind = CycleKind::Start;
  double r_work = 0;
  std::optional<double> r_free;
  double free_llg = 0;  ///< Of the free reflections, over Wilson's distribution.
  double weight = 0;    ///< Of the data against the restraints.
  refine::GeometryFigures geometry;
};

struct Refinement {
  std::shared_ptr<gemmi::Structure> structure;
  /// From the model as given to the model returned, whose R-free is no higher. One entry means that no
  /// cycle improved on the model as given, which is then returned as it was.
  std::vector<RefinementCycle> cycles;
  std::vector<std::string> notes;
  bool cut_short = false;  ///< By the scheduler's deadline.
};

/// A model with its restraints and its data, prepared on the host. It keeps copies of what it needs.
class RefinementProblem {
 public:
  /// The first MODEL of `model` lies in the data's cell and space group, and every free flag is assigned.
  /// Throws InputError, naming the residue or the file, for a model that cannot be restrained.
  RefinementProblem(const gemmi::Structure& model, const ReflectionData& data,
                    const Observations& observations, const RefinementOptions& options);

  /// What its engine needs, on any device.
  std::size_t bytes() const;

  /// Runs as one task on an engine of the pool. The result has the same bytes on every card.
  Refinement refine(Scheduler& scheduler, const Monitor& monitor) const;

  struct Parts;

 private:
  std::shared_ptr<const Parts> parts_;
};

}  // namespace sixfold
