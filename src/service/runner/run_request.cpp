#include "sixfold/service/run_request.hpp"

#include <algorithm>
#include <iterator>
#include <optional>

#include "sixfold/job/job.hpp"
#include "sixfold/job/load.hpp"
#include "sixfold/report/model_files.hpp"
#include "sixfold/report/outputs.hpp"
#include "sixfold/report/run_text.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;

class RequestRunner {
 public:
  RequestRunner(const Request& request, Hardware& hardware, const Monitor& monitor)
      : request_(request), job_{hardware, monitor, record_}, inputs_(input_paths(request)) {
    std::erase_if(inputs_, [&](const fs::path& path) { return request.memory.contains(path); });
    if (!request.library.empty()) library_files_ = list_library(request.library);
    inputs_.insert(inputs_.end(), library_files_.begin(), library_files_.end());
    for (const fs::path& path : dictionaries_of(request))
      if (std::ranges::count(inputs_, path) == 0) inputs_.push_back(path);
  }

  /// The outputs are checked first, so that no search is lost for want of a place to write it.
  Result run() {
    if (!request_.prefix.empty())
      outputs_.emplace(request_.prefix, Protection{.inputs = inputs_,
                                                   .overwrite = request_.overwrite,
                                                   .refining = wants_refinement(request_.settings)});
    Result result = request_.library.empty() ? run_job(read(), job_) : screen();
    for (Warning& warning : result.remarks.warnings) {
      if (auto* failure = std::get_if<warnings::NotRefined>(&warning))
        failure->obstacle = with_base_names(failure->obstacle, request_.prefix, inputs_);
    }
    if (outputs_) std::ranges::copy(missing_pdb_files(result), std::back_inserter(result.remarks.warnings));
    write(result);
    return result;
  }

  Result report_failure(const JobExit& error) {
    Result result;
    result.error = error;
    result.error_reason = with_base_names(error.failure, request_.prefix, inputs_);
    result.remarks = record_.remarks;
    try {
      write(result);
    } catch (const ResourceError& second) {
      if (error.code != ExitCode::OutOfResources) job_.monitor.warning(second.what());
    } catch (const InputError& second) {
      if (error.failure != second.what()) job_.monitor.warning(second.what());
    }
    return result;
  }

 private:
  Inputs read() {
    const auto keep_remarks = [this](const Remarks& remarks) { record_.remarks = remarks; };
    const auto spare = [this](const fs::path& companion) {
      if (!outputs_) return;
      for (const fs::path& output : output_paths(request_.prefix))
        refuse_to_replace_input(output, {companion});
    };
    job_.monitor.progress("reading", 0);
    Inputs inputs = load(request_, {keep_remarks, spare});
    record_.lap("read");
    return inputs;
  }

  Result screen() {
    const ModelLibrary library = library_of(request_.library, library_files_);
    return screen_library(read(), library, job_, [this](std::span<const RankedModel> ranking) {
      if (outputs_)
        write_screen_table(request_.prefix, {.overwrite = request_.overwrite}, ranking_table(ranking));
    });
  }

  void write(const Result& result) {
    ThreadPool& threads = job_.hardware.threads();
    if (outputs_) outputs_->stage(result, threads, request_.no_maps);
    record_.lap("write");
    job_.monitor.check_cancelled();
    if (outputs_) outputs_->commit(run_json(record_, request_, outputs_->paths(), threads.size()));
  }

  const Request& request_;
  RunRecord record_;
  JobContext job_;
  std::vector<fs::path> inputs_;
  std::vector<fs::path> library_files_;
  std::optional<Outputs> outputs_;
};

}  // namespace

Result run_request(const Request& request, Hardware& hardware, const Monitor& monitor) {
  RequestRunner runner(request, hardware, monitor);
  try {
    return runner.run();
  } catch (const Cancelled&) {
    throw;
  } catch (const std::exception&) {
    return runner.report_failure(current_failure());
  }
}

}  // namespace sixfold
