// Restrained refinement: a real case from its placement, and simulated crystals of growing size.
#include <fmt/format.h>
#include <gemmi/model.hpp>

#include "bench.hpp"
#include "sixfold/compute/scheduler.hpp"
#include "sixfold/io/read_model.hpp"
#include "sixfold/io/read_reflections.hpp"
#include "sixfold/refine/refine.hpp"
#include "sixfold/simulate/simulate.hpp"

namespace sixfold::bench {
namespace {

struct TimedRefinement {
  Refinement result;
  Times times;  ///< With making the restraints.
  double bytes = 0;
};

TimedRefinement time_refinement(const gemmi::Structure& model, const ReflectionData& data,
                                const RefinementOptions& options, int repeats, Hardware& hardware) {
  const Observations observations = prepare_observations(data, hardware.threads());
  const Monitor monitor;
  hardware.cards();
  TimedRefinement timed;
  timed.times = best_times(repeats, [&] {
    const RefinementProblem problem(model, data, observations, options);
    const std::size_t bytes = problem.bytes();
    Scheduler scheduler(
        hardware, JobKind::Tasks, [&](const Device&) { return JobSizes{.engine = bytes}; }, monitor);
    timed.result = problem.refine(scheduler, monitor);
    timed.bytes = bytes;
  });
  return timed;
}

void refine_real_case(Context& context) {
  std::vector<std::string> words = context.case_words("rnase_sa3", "mr");
  words.insert(words.end(), {"-o", (context.scratch / "placed").string()});
  context.run_program(words);
  Hardware hardware(context.hardware);
  const TimedRefinement timed = time_refinement(*read_model(context.scratch / "placed_model.cif").structure,
                                                read_reflections(context.scratch / "placed.mtz").data, {},
                                                context.small ? 1 : 3, hardware);
  context.report("rnase_sa3: standard refinement", timed.times.seconds, "s");
  context.report("rnase_sa3: standard refinement, CPU time", timed.times.cpu_seconds, "s");
  context.report("rnase_sa3: cycles kept", timed.result.cycles.size() - 1, "");
  context.report("rnase_sa3: R-free", timed.result.cycles.back().r_free.value_or(NAN), "");
}

void refine_growing_crystals(Context& context) {
  Hardware hardware(context.hardware);
  for (const int copies : context.small ? std::vector{1} : std::vector{1, 4, 16, 64}) {
    const SimulatedCrystal crystal =
        simulate_crystal({.components = {{.residues = context.small ? 30 : 220, .copies = copies}},
                          .solvent_share = 0.65,
                          .d_min = 2.5});
    const TimedRefinement timed =
        time_refinement(*crystal.placed_model, crystal.data, {.jelly_cycles = 0, .restrained_cycles = 5},
                        copies == 1 ? 2 : 1, hardware);
    const std::string name =
        fmt::format("{} atoms at 2.5 Å: ", refine::sites_of(*crystal.placed_model).size());
    context.report(name + "five cycles", timed.times.seconds, "s");
    context.report(name + "planned memory", timed.bytes / 1e6, "MB");
  }
}

const Registration real_case("refine", "Restrained refinement of a real case", refine_real_case);
const Registration growing("refine-sizes", "Restrained refinement, up to 100,000 atoms",
                           refine_growing_crystals);

}  // namespace
}  // namespace sixfold::bench
