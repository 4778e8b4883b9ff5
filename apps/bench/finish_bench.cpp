// Bulk solvent and scaling on one core, and the whole finish with its files on all cores.
#include <algorithm>
#include <ctime>

#include "bench.hpp"
#include "sixfold/crystal/free_flags.hpp"
#include "sixfold/io/read_model.hpp"
#include "sixfold/io/read_reflections.hpp"
#include "sixfold/report/outputs.hpp"
#include "sixfold/report/result.hpp"

namespace sixfold::bench {
namespace {

constexpr int kRepeats = 5;

/// A case's data with its reference model, as a job has them before the finish.
Result placed_reference(const Context& context, const std::string& name, ThreadPool& threads) {
  const std::filesystem::path folder = context.case_folder(name);
  Result result{.verdict = Verdict::Solved, .copies = {{.model = name}}};
  result.data = read_reflections(folder / "data.mtz.gz").data;
  complete_free_flags(result.data);
  result.observations = prepare_observations(result.data, threads);
  result.model = read_model(folder / "reference.pdb.gz").structure;
  return result;
}

/// Reports the least wall time and the least CPU time, summed over threads.
void report_times(Context& context, const std::string& what, const std::function<void()>& work) {
  double cpu_seconds = INFINITY;
  const double seconds = best_time(context.small ? 1 : kRepeats, [&] {
    const std::clock_t start = std::clock();
    work();
    cpu_seconds = std::min(cpu_seconds, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  });
  context.report(what, seconds, "s");
  context.report(what + ", CPU time", cpu_seconds, "s");
}

void run(Context& context) {
  ThreadPool one_core(1);
  const Result rnase = placed_reference(context, "rnase_sa3", one_core);
  report_times(context, "rnase_sa3: Fc, bulk solvent, scaling and weights on one core",
               [&] { scale_model(*rnase.model, rnase.data, rnase.observations, one_core); });

  ThreadPool threads(context.hardware.threads > 0 ? context.hardware.threads : available_threads());
  Result result = placed_reference(context, "v_baz2b_isomorphous", threads);
  report_times(context, "v_baz2b_isomorphous: the finish", [&] {
    result.finish = finish_model(*result.model, result.data, result.observations, threads);
  });
  report_times(context, "v_baz2b_isomorphous: writing every file", [&] {
    Outputs outputs(context.scratch / "finish", {});
    outputs.stage(result, threads);
    outputs.commit("{}\n");
  });
}

const Registration registration("finish", "Bulk solvent, scaling, maps and output files", run);

}  // namespace
}  // namespace sixfold::bench
