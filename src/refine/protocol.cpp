#include "protocol.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "sixfold/maps/twins.hpp"
#include "sixfold/refine/rebuild.hpp"

namespace sixfold::refine {
namespace {

double cross_validated_r(const RefinementCycle& cycle) { return cycle.r_free.value_or(cycle.r_work); }

constexpr double kGoodR = 0.22;
constexpr double kPoorR = 0.36;

/// A setting that passes from one value to another as R-free rises from good to poor.
struct Sliding {
  double good, poor;

  double at(double r) const {
    return good * std::pow(poor / good, std::clamp((r - kGoodR) / (kPoorR - kGoodR), 0.0, 1.0));
  }
};
// A poor model's likelihood is shallow, it has barriers to cross, and its wrong atoms must be free to fade.
constexpr Sliding kFirstWeight{2, 14};
constexpr Sliding kAngleZ{0.55, 1.15};
constexpr Sliding kBWeight{0.5, 0.1};
constexpr double kLeastWeight = 0.25;
constexpr double kMostWeight = 30;

/// Geometry beyond these limits counts against a model.
constexpr double kMostBondZ = 0.9;
constexpr double kMostAngleZ = 1.3;
constexpr double kClashesPerAtom = 0.002;
/// In R-free, for each unit of rms Z, and for each clash to an atom.
constexpr double kCostOfZ = 0.04;
constexpr double kCostOfClashes = 3;
/// R-free falls by about this for a unit of LLG to a reflection, so the two count equally. The LLG is the
/// steadier.
constexpr double kWorthOfLlg = 0.25;

constexpr double kFewReflectionsPerAtom = 5;
constexpr float kJellySigma = 0.04F;
constexpr float kDamping = 5;
constexpr float kMomentum = 0.7F;
constexpr float kSolverTolerance = 0.03F;
constexpr int kCyclesPerMask = 3;
constexpr double kOverallBTolerance = 2;

/// A stage ends when this many cycles raise the free LLG by less than 1, or than a share of itself.
constexpr int kPatience = 4;
/// Long steps leave the bonds strained, so a stage ends with short ones that have no momentum.
constexpr int kSettlingCycles = 3;
constexpr float kSettlingDamping = 60;

struct Stage {
  int most_cycles;
  double least_gain;
  float jelly_sigma = 0;
};
constexpr Stage kJellyStage{20, 0.03, kJellySigma};
constexpr Stage kRestrainedStage{25, 0.005};

/// Each round's better phases show more to rebuild.
constexpr int kMostRebuilds = 4;
/// Before the changes are judged, and again after some are put back.
constexpr int kCyclesInRebuild = 6;

class Protocol {
 public:
  Protocol(const RefinementProblem::Parts& problem, Refiner& refiner, const std::function<bool()>& may_go_on)
      : problem_(problem),
        refiner_(refiner),
        may_go_on_(may_go_on),
        atoms_(problem.restraints.sites.size()),
        independent_(independent_share(problem.options.twin)),
        weight_(kFirstWeight.at(present_r())),
        course_{{refiner.state()}} {
    refiner.remember();
  }

  Course run() {
    const RefinementOptions& options = problem_.options;
    const bool needs_jelly = present_r() > kPoorR || problem_.data.table.work_reflections * independent_ <
                                                         kFewReflectionsPerAtom * atoms_;
    const int jelly_cycles =
        run_stage(kJellyStage, needs_jelly ? options.jelly_cycles : options.jelly_cycles.value_or(0));
    const int restrained_cycles = run_stage(kRestrainedStage, options.restrained_cycles);
    if (options.thorough && restrained_cycles > 0) {
      if (best_ > 0) end_at_best();
      for (int round = 0; round < kMostRebuilds && rebuild_once();) ++round;
    }
    end_at_best();
    if (best_ == 0 && jelly_cycles + restrained_cycles > 0) {
      tidy_geometry();
      end_at_best();
    }
    course_.sites = refiner_.sites();
    for (const auto& [cycle, groups] : rebuilt_in_cycle_) course_.rebuilt += groups;
    return std::move(course_);
  }

 private:
  /// What a model as good would have in a single crystal: twinning lowers any R.
  double present_r() const { return cross_validated_r(refiner_.state()) / std::sqrt(independent_); }

  /// Returns the cycles run.
  int run_stage(Stage stage, std::optional<int> asked) {
    if (problem_.options.thorough) stage = {2 * stage.most_cycles, stage.least_gain / 3, stage.jelly_sigma};
    int last = asked.value_or(stage.most_cycles);
    std::vector<double> highest_llg{refiner_.state().free_llg};
    int done = 0;
    for (; done < last; ++done) {
      refiner_.absorb_overall_b(kOverallBTolerance);
      if (!take_cycle(settings_for(stage, done, done >= last - kSettlingCycles))) break;
      if (stage.jelly_sigma == 0 && done > 0) steer_weight();

      // A model that has seen its free set begins with a fall, so the start does not count.
      const double llg = refiner_.state().free_llg;
      highest_llg.push_back(done == 0 ? llg : std::max(llg, highest_llg.back()));
      if (done >= kPatience &&
          highest_llg.back() - highest_llg[done + 1 - kPatience] < std::max(1.0, stage.least_gain * llg))
        last = std::min(last, done + 1 + kSettlingCycles);
    }
    return done;
  }

  CycleSettings settings_for(const Stage& stage, int done, bool is_settling) const {
    return {.weight = static_cast<float>(weight_),
            .step = {.b_weight = static_cast<float>(kBWeight.at(present_r())),
                     .jelly_sigma = stage.jelly_sigma,
                     .position_damping = is_settling ? kSettlingDamping : kDamping,
                     .tolerance = kSolverTolerance},
            .momentum = is_settling || done == 0 ? 0 : kMomentum,
            .renew_mask = is_settling || done % kCyclesPerMask == 0};
  }

  /// By the angles, since long steps strain the bonds whatever the weight.
  void steer_weight() {
    const RefinementCycle& state = refiner_.state();
    const double factor = kAngleZ.at(present_r()) / std::max(state.geometry.angle_rms_z, 0.01);
    weight_ = std::clamp(weight_ * std::clamp(factor, 0.7, 1.3), kLeastWeight, kMostWeight);
  }

  /// Returns whether any change was kept.
  bool rebuild_once() {
    std::vector<Rebuilt> changes;
    const auto make_changes = [&](const ModelMaps& maps, std::span<Site> sites) {
      changes = rebuild(problem_.model, problem_.restraints, maps, sites);
      return static_cast<int>(changes.size());
    };
    const auto put_back = [&](const ModelMaps& maps, std::span<Site> sites) {
      return keep_supported(changes, maps, sites) - static_cast<int>(changes.size());
    };
    const int made = edit_and_refine(make_changes);
    return made > 0 && made + edit_and_refine(put_back) > 0;
  }

  /// `edit` moves sites by the present maps, and returns how many more groups are rebuilt. So does this.
  int edit_and_refine(const std::function<int(const ModelMaps&, std::span<Site>)>& edit) {
    if (course_.cut_short) return 0;
    std::vector<Site> sites = refiner_.sites();
    const int change = edit({refiner_.map(MapKind::Weighted), refiner_.map(MapKind::Difference)}, sites);
    if (change == 0) return 0;
    refiner_.move_to(sites);
    // Its geometry is strained where it was edited, so it is no candidate for the best.
    rebuilt_in_cycle_[course_.cycles.size()] = change;
    course_.cycles.emplace_back(refiner_.state()).kind = CycleKind::Rebuild;
    run_stage(kRestrainedStage, kCyclesInRebuild);
    return change;
  }

  /// For a model that refinement only made worse: a short step, which does little but mend its geometry.
  void tidy_geometry() { take_cycle({.step = {.b_weight = 0, .position_damping = 2000, .b_damping = 100}}); }

  /// False if there is no time, or no step that lowers the target.
  bool take_cycle(const CycleSettings& settings) {
    course_.cut_short = course_.cut_short || !may_go_on_();
    if (course_.cut_short || !refiner_.cycle(settings)) return false;
    const RefinementCycle& cycle = course_.cycles.emplace_back(refiner_.state());
    // Only a model that was measured with its own mask can be the best.
    if (settings.renew_mask && cross_validated_r(cycle) <= cross_validated_r(course_.cycles.front()) &&
        cost(cycle) < cost(course_.cycles[best_])) {
      best_ = course_.cycles.size() - 1;
      refiner_.remember();
    }
    return true;
  }

  double cost(const RefinementCycle& cycle) const {
    const GeometryFigures& geometry = cycle.geometry;
    const double llg = cycle.free_llg / std::max(problem_.data.table.free_reflections, 1);
    return (cross_validated_r(cycle) - kWorthOfLlg * llg) / 2 +
           kCostOfZ * std::max(geometry.bond_rms_z - kMostBondZ, 0.0) +
           kCostOfZ * std::max(geometry.angle_rms_z - kMostAngleZ, 0.0) +
           kCostOfClashes * std::max(geometry.clashes / atoms_ - kClashesPerAtom, 0.0);
  }

  /// Goes back to the best model, and forgets the cycles after it.
  void end_at_best() {
    refiner_.recall();
    course_.cycles.resize(best_ + 1);
    rebuilt_in_cycle_.erase(rebuilt_in_cycle_.upper_bound(best_), rebuilt_in_cycle_.end());
  }

  const RefinementProblem::Parts& problem_;
  Refiner& refiner_;
  const std::function<bool()>& may_go_on_;
  double atoms_;
  double independent_;
  double weight_;
  Course course_;
  std::size_t best_ = 0;  ///< Among the course's cycles.
  std::map<std::size_t, int> rebuilt_in_cycle_;
};

}  // namespace

Course follow_protocol(const RefinementProblem::Parts& problem, Refiner& refiner,
                       const std::function<bool()>& may_go_on) {
  return Protocol(problem, refiner, may_go_on).run();
}

}  // namespace sixfold::refine
