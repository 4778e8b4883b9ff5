// The two ways to an answer, each set up on the host first so that it can be planned before anything is
// uploaded.
#pragma once

#include <deque>

#include "inputs.hpp"
#include "run_record.hpp"
#include "sixfold/crystal/indexing.hpp"
#include "sixfold/mr/rigid_body/contents.hpp"
#include "sixfold/mr/rigid_body/crystal.hpp"
#include "sixfold/mr/rigid_body/solution.hpp"

namespace sixfold {

struct JobContext {
  const Request& request;
  Hardware& hardware;
  const Monitor& monitor;
  RunRecord& record;
};

std::optional<Scheduler::Clock::time_point> deadline_of(const JobContext& job);
double resolution_of(const Result& result);

/// Waits for the cards, runs `work` with them, and records the plan and the times.
void with_scheduler(const JobContext& job, JobKind kind, const SizesOn& sizes,
                    const std::function<void(Scheduler&)>& work);

class SearchRoute {
 public:
  /// May reindex the result's data to a fixed part's, and assigns their free flags. Throws InputError.
  SearchRoute(const Request& request, const Inputs& inputs, Result& result, ThreadPool& threads);

  SizesOn sizes() const;
  /// `frame` is a structure on whose origin to write the answer, if any fits.
  void run(const JobContext& job, const Inputs& inputs, const ModelFile* frame, Result& result);

 private:
  Bodies bodies_;
  Contents contents_;
  std::optional<Pose> fixed_;
  std::optional<Crystal> crystal_;
};

class ValidationRoute {
 public:
  /// For the first model, in each of `indexings`; there is at least one.
  ValidationRoute(const Request& request, const Inputs& inputs, std::span<const Indexing> indexings,
                  const Result& result);

  SizesOn sizes() const;
  void run(const JobContext& job, const Inputs& inputs, Result& result);

 private:
  struct Indexed {
    std::string name;
    ReflectionData data;
    Observations observations;
    std::string free_flag_note;
    std::optional<Crystal> crystal;
  };

  Bodies bodies_;
  std::vector<std::string> model_notes_;
  std::string crowding_;  ///< A warning, if the model leaves no room for solvent.
  std::deque<Indexed> indexed_;
};

/// The indexings in which a model's cell fits the data; none if it has no cell.
std::vector<Indexing> indexings_that_fit(const ModelFile& model, const ReflectionData& data);
/// A placed model's pose in a cell that may differ a little from its own: its centre keeps its fractional
/// place.
Pose carried_pose(int body, const Bodies& bodies, const ModelFile& model, const gemmi::UnitCell& cell);

}  // namespace sixfold
