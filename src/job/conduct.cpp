#include "conduct.hpp"

#include <new>

#include "sixfold/report/model_files.hpp"
#include "sixfold/report/outputs.hpp"

namespace sixfold {
namespace {

ExitCode exit_code_of(const Result& result) {
  if (result.time_limit_reached) return ExitCode::OutOfResources;
  if (result.verdict == Verdict::Solved) return ExitCode::Solved;
  return result.verdict == Verdict::NoSolution ? ExitCode::NoSolution : ExitCode::Open;
}

void warn_if_no_pdb_file(Result& result) {
  if (const std::string excess = beyond_pdb_format(*result.model); !excess.empty()) {
    result.warnings.push_back("No _model.pdb is written, since the PDB format cannot hold " + excess +
                              "; use _model.cif.");
  }
}

void write(const JobContext& job, Outputs* outputs, Outcome& outcome) {
  if (outputs != nullptr) outputs->stage(outcome.result, job.hardware.threads());
  job.record.lap("write");
  outcome.gpu_bytes = job.record.gpu_bytes();
  outcome.run_json = job.record.json(
      job.request, outputs != nullptr ? outputs->paths() : std::vector<std::filesystem::path>(),
      job.hardware.threads().size());
  job.monitor.check_cancelled();
  if (outputs != nullptr) outputs->commit(outcome.run_json);
}

/// Call it while an exception is being handled.
void record_failure(Outcome& outcome) {
  Result failed;
  failed.inputs = std::move(outcome.result.inputs);
  failed.warnings = std::move(outcome.result.warnings);
  try {
    throw;
  } catch (const InputError& error) {
    failed.reason = error.what();
    outcome.exit_code = ExitCode::BadInput;
  } catch (const ResourceError& error) {
    failed.reason = error.what();
    outcome.exit_code = ExitCode::OutOfResources;
  } catch (const std::bad_alloc&) {
    failed.reason = "out of host memory";
    outcome.exit_code = ExitCode::OutOfResources;
  } catch (const std::exception& error) {
    failed.reason = std::string("internal error: ") + error.what();
    outcome.exit_code = ExitCode::Internal;
  }
  outcome.result = std::move(failed);
}

}  // namespace

Outcome conduct(const Request& request, Hardware& hardware, const Monitor& monitor,
                const std::vector<std::filesystem::path>& inputs,
                const std::function<void(const JobContext&, Result&)>& find) {
  RunRecord record;
  const JobContext job{request, hardware, monitor, record};
  Outcome outcome;
  Result& result = outcome.result;
  std::unique_ptr<Outputs> outputs;
  try {
    if (!request.prefix.empty())
      outputs = std::make_unique<Outputs>(request.prefix, Protection{inputs, request.overwrite});
    find(job, result);
    const std::vector<std::string>& on_data = result.observations.statistics.warnings;
    result.warnings.insert(result.warnings.end(), on_data.begin(), on_data.end());
    monitor.check_cancelled();
    monitor.progress("maps", 0);
    if (result.model) {
      result.finish = finish_model(*result.model, result.data, result.observations, hardware.threads());
      for (std::string& warning : map_warnings(*result.finish)) result.warnings.push_back(std::move(warning));
    }
    if (result.model && outputs) warn_if_no_pdb_file(result);
    record.lap("finish");
    outcome.exit_code = exit_code_of(result);
    write(job, outputs.get(), outcome);
    return outcome;
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception&) {
    record_failure(outcome);
  }
  outcome.failure = result.reason;
  result.reason = with_base_names(outcome.failure, request.prefix, inputs);
  try {
    write(job, outputs.get(), outcome);
  } catch (const ResourceError& error) {
    if (outcome.exit_code != ExitCode::OutOfResources) monitor.warning(error.what());
  } catch (const InputError& error) {
    if (outcome.failure != error.what()) monitor.warning(error.what());
  }
  return outcome;
}

}  // namespace sixfold
