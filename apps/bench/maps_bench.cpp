// Bulk solvent and scaling on one core, and the maps with their files on all cores.
#include "bench.hpp"
#include "sixfold/crystal/free_flags.hpp"
#include "sixfold/io/read_model.hpp"
#include "sixfold/io/read_reflections.hpp"
#include "sixfold/job/result.hpp"
#include "sixfold/report/outputs.hpp"

namespace sixfold::bench {
namespace {

constexpr int kRepeats = 5;

/// A case's data with its reference model, as a job has them before its maps.
Result placed_reference(const Context& context, const std::string& name, ThreadPool& threads) {
  const std::filesystem::path folder = context.case_folder(name);
  ReflectionData data = read_reflections(folder / "data.mtz.gz").data;
  complete_free_flags(data);
  Result result{
      {.verdict = Verdict::Solved, .copies = {{.model = name}}, .dataset = prepare_dataset(data, threads)}};
  result.model = read_model(folder / "reference.pdb.gz").structure;
  return result;
}

void report_times(Context& context, const std::string& what, const std::function<void()>& work) {
  const Times times = best_times(context.small ? 1 : kRepeats, work);
  context.report(what, times.seconds, "s");
  context.report(what + ", CPU time", times.cpu_seconds, "s");
}

void run(Context& context) {
  ThreadPool one_core(1);
  const Result rnase = placed_reference(context, "rnase_sa3", one_core);
  report_times(context, "rnase_sa3: Fc, bulk solvent, scaling and weights on one core",
               [&] { scale_model(*rnase.model, rnase.dataset.data, rnase.dataset.observations, one_core); });

  ThreadPool threads(context.hardware.threads > 0 ? context.hardware.threads : available_threads());
  Result result = placed_reference(context, "v_baz2b_isomorphous", threads);
  report_times(context, "v_baz2b_isomorphous: scaling and maps", [&] {
    result.fit = make_maps(*result.model, result.dataset.data, result.dataset.observations, threads);
  });
  report_times(context, "v_baz2b_isomorphous: writing every file", [&] {
    Outputs outputs(context.scratch / "maps", {});
    outputs.stage(result, threads);
    outputs.commit("{}\n");
  });
}

const Registration registration("maps", "Bulk solvent, scaling, maps and output files", run);

}  // namespace
}  // namespace sixfold::bench
