// Runs one job's heavy calls on all of its cards, with the results that one card would give.
#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>

#include "sixfold/compute/engine.hpp"
#include "sixfold/core/monitor.hpp"
#include "sixfold/compute/hardware.hpp"

namespace sixfold {

struct CardSet;

enum class JobKind { MolecularReplacement, Validation };

/// What a job needs, which depends on the device: the CPU works on a map for each thread.
using SizesOn = std::function<JobSizes(const Device&)>;

struct CardShare {
  CardInfo info;
  CardPlan plan;
  Bytes call_bytes = 0;   ///< Its room for one call's buffers.
  Bytes limit_bytes = 0;  ///< The most that the job may hold on it.
  Bytes peak_bytes = 0;
  int uploads = 0;
  std::size_t items = 0;  ///< The orientations and fits that it did.
  std::string fault;
};

/// The time spent in each kind of call.
struct CallSeconds {
  double rotation = 0;
  double translation = 0;
  double shifts = 0;
  double fits = 0;
};

struct JobPlan {
  Plan plan;
  JobSizes sizes;
  std::string device;  ///< Which was taken, and why.
  std::vector<CardShare> cards;
  CallSeconds seconds;
};

/// The plan on the chosen cards, whether or not it fits.
JobPlan plan_on_hardware(Hardware& hardware, JobKind kind, const SizesOn& sizes);

class Scheduler {
 public:
  using Clock = std::chrono::steady_clock;

  /// Plans, and waits for its turn. Throws ResourceError, before any upload, if the job fits nowhere.
  Scheduler(Hardware& hardware, JobKind kind, SizesOn sizes, const Monitor& monitor);
  ~Scheduler();
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  /// Calls still running at the deadline end early: scores not made are −∞, peaks are not found, and fits
  /// stay as they were.
  void set_deadline(std::optional<Clock::time_point> deadline) { deadline_ = deadline; }
  bool past_deadline() const { return deadline_ && Clock::now() > *deadline_; }
  /// Names the next calls in progress reports.
  void set_step(std::string step) { step_ = std::move(step); }
  /// A rough time for work of so many look-ups.
  double seconds_for(double look_ups) const;

  std::vector<double> score_orientations(const LikelihoodTarget& target, const Pose& model,
                                         std::span<const Quaternion> orientations);
  /// Indexed by [item][group][peak].
  std::vector<TranslationPeakFound> translate(const LikelihoodTarget& target, const TranslationSearch& search,
                                              std::span<const Pose> items);
  std::vector<double> score_shifts(const LikelihoodTarget& target, std::span<const Pose> item,
                                   std::span<const Shift> shifts);
  void fit(const LikelihoodTarget& target, const kernels::FitOptions& options, std::span<Fit> fits);
  /// Runs `work` on the own card, or on its successor, with `bytes` of that card's memory.
  void with_workspace(Bytes bytes, const std::function<void(const Device&, void* memory)>& work);

  /// With what each card has done so far. There is a second if the job moved to the CPU.
  std::vector<JobPlan> plans() const;

 private:
  struct Crew;
  using SliceWork = std::function<void(Engine&, std::size_t begin, std::size_t end, const RoundDone&)>;
  using BytesOn = std::function<Bytes(const Device&)>;

  bool take_cards(const CardSet& set, bool is_spare, const std::string& why);
  void move_to_cpu(const std::string& why);
  RoundDone progress_of(std::size_t total);
  void run_sliced(std::size_t count, const std::function<std::size_t(const Device&)>& batch_on,
                  const BytesOn& bytes_on, const SliceWork& work);

  Hardware& hardware_;
  JobKind kind_;
  SizesOn sizes_;
  const Monitor& monitor_;
  std::mutex monitor_mutex_;
  std::string step_;
  std::optional<Clock::time_point> deadline_;
  std::vector<JobPlan> abandoned_;
  std::unique_ptr<Crew> crew_;
};

}  // namespace sixfold
