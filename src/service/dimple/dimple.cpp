#include "sixfold/service/dimple/dimple.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>
#include <gemmi/util.hpp>

#include "dimple_files.hpp"
#include "dimple_inputs.hpp"
#include "sixfold/job/job.hpp"
#include "sixfold/job/load.hpp"
#include "sixfold/job/refined_model.hpp"
#include "sixfold/report/outputs.hpp"
#include "sixfold/report/run_text.hpp"
#include "sixfold/report/text.hpp"

namespace sixfold::dimple {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostScoresListed = 8;

/// One model, placed by one route.
struct Attempt {
  fs::path model;
  Inputs inputs;
  Result result;

  bool is_placed() const { return result.fit && result.fit->r_work; }
  bool is_trusted() const { return is_placed() && result.verdict <= Verdict::Partial; }
  double r_work() const { return is_placed() ? *result.fit->r_work : INFINITY; }
  /// LLGs would not do: each model's has a resolution of its own.
  bool beats(const Attempt& other) const {
    return std::tuple(!is_placed(), result.verdict, r_work()) <
           std::tuple(!other.is_placed(), other.result.verdict, other.r_work());
  }
};

std::string r_factors(const ModelFit& fit) {
  return fmt::format("R/Rfree {:.4f}/{:.4f}", fit.r_work.value_or(NAN), fit.r_free.value_or(NAN));
}

/// The errors of the parts that dimple shares name options that it lacks.
std::string in_dimples_words(std::string message) {
  gemmi::replace_all(message, " with -o", "");
  gemmi::replace_all(message, "--free-from", "-R");
  gemmi::replace_all(message, "--restraints", "--libin");
  gemmi::replace_all(message, "give --labels from", "its columns are");
  return message;
}

Protection protection_of(const DimpleRequest& request) {
  Protection protection{
      .inputs = input_paths(request.job), .overwrite = request.job.overwrite, .refining = true};
  protection.inputs.insert(protection.inputs.end(), request.files.begin(), request.files.end());
  return protection;
}

class Run {
 public:
  Run(const DimpleRequest& request, Hardware& hardware, const Monitor& monitor)
      : request_(request),
        protection_(protection_of(request)),
        files_(request, protection_),
        outputs_(dimple_prefix(request), protection_),
        log_(request.words, monitor),
        monitor_(log_.job_monitor()),
        job_{hardware, monitor_, record_} {}

  void run() {
    files_.remove_earlier();
    try {
      work();
    } catch (const Cancelled&) {
      throw;
    } catch (const std::exception& error) {
      log_.note_error(in_dimples_words(error.what()));
      files_.write_logs(log_.finished_text(), log_.screen_text());
      throw;
    }
    files_.write_logs(log_.finished_text(), log_.screen_text());
  }

 private:
  void work() {
    log_.say("### sixfold " SIXFOLD_VERSION ", with DIMPLE's command line and files ###");
    for (const std::string& warning : request_.warnings) log_.warn(warning);
    log_.begin_step("read");
    sorted_ = sort_files(request_, log_);
    if (request_.mr_when_r > 0) place(Task::Validate, "rigid body");
    if (needs_search()) search();
    const Result result = refine();
    const std::vector<MapFeature> blobs =
        request_.no_blob_search ? std::vector<MapFeature>() : list_blobs(result.refined->fit);
    if (request_.list_anomalous_peaks) list_anomalous_peaks(result);
    log_.begin_step("write");
    files_.write_final(result, blobs);
    if (request_.pictures) {
      const std::size_t count = files_.write_pictures(result, blobs, job_.hardware.threads());
      log_.say(fmt::format("Pictures of blobs: {}", count));
    }
    log_.say("Report: " + dimple_prefix(request_).string() + "_report.html");
    log_.say("To see it in Coot run: coot --script " + (request_.folder / "run-coot.py").string());
  }

  /// Tries every model. One that cannot be used is passed over, but for a lone one in the first step.
  void place(Task task, const char* step) {
    log_.begin_step(step);
    for (const fs::path& model : sorted_.models) {
      Attempt attempt{model, load_with(request_, sorted_.data, model)};
      const std::string heading = fmt::format("{}, by {}", model.filename().string(), step);
      try {
        if (task == Task::MolecularReplacement || attempt.inputs.models.front().file.space_group != nullptr)
          attempt.result = run_job(inputs_for(task, attempt.inputs), job_);
      } catch (const InputError& error) {
        if (sorted_.models.size() == 1 && task == Task::Validate) throw;
        log_.warn(fmt::format("Passed over {}: {}.", heading, error.what()));
        continue;
      }
      log_.say(fmt::format("{}: {}", heading, outcome_of(attempt, task)));
      if (!best_ || attempt.beats(*best_)) best_ = std::move(attempt);
    }
    if (!best_ || !best_->is_placed()) return;
    log_.set("verdict", name_of(best_->result.verdict));
    log_.set_r("overall_r", best_->r_work());
  }

  Inputs inputs_for(Task task, Inputs inputs) const {
    inputs.settings.task = task;
    inputs.settings.refine = RefineChoice::None;
    if (task == Task::Validate) {
      inputs.settings.resolution.reset();
    } else {
      inputs.models.front().settings.copies = request_.mr_copies;
    }
    return inputs;
  }

  static std::string outcome_of(const Attempt& attempt, Task task) {
    const Result& result = attempt.result;
    if (!attempt.is_placed())
      return task == Task::Validate ? "its cell is not the data's" : name_of(result.verdict);
    return fmt::format("{}, {}, LLG {:.0f}, in {} as {}", name_of(result.verdict), r_factors(*result.fit),
                       result.llg.value_or(0), result.dataset.data.space_group->xhm(),
                       result.dataset.indexing.name());
  }

  bool needs_search() {
    const double limit = request_.mr_when_r;
    if (!best_ || !best_->is_placed()) {
      if (limit >= 1)
        throw InputError("no model has the data's cell, and -M 1 forbids molecular replacement");
      return true;
    }
    const bool is_needed = limit < 1 && best_->r_work() > limit;
    log_.say(fmt::format("{} {}.", is_needed ? "Run MR for R >" : "No MR for R <=", limit));
    return is_needed;
  }

  void search() {
    place(Task::MolecularReplacement, "molecular replacement");
    if (best_ && best_->is_trusted()) return;
    log_.say("Giving up.");
    if (!best_ || best_->result.verdict == Verdict::Error)
      throw InputError("no model could be searched for; the warnings say why");
    write_own_files(best_->result);
    const bool may_deepen = request_.job.settings.depth == Depth::Quick;
    throw InputError(fmt::format("molecular replacement found nothing to trust; see {}_report.html{}",
                                 dimple_prefix(request_).string(), may_deepen ? ". -s searches deeper" : ""));
  }

  Result refine() {
    auto& [model, inputs, placed] = best_.value();
    if (sorted_.models.size() > 1) log_.say("The best model: " + model.string());
    if (placed.verdict != Verdict::Solved)
      log_.warn(fmt::format("The verdict is {}. {}", name_of(placed.verdict), reason_of(placed)));
    log_.begin_step("refmac5 restr");
    log_.set("prog", "sixfold");
    // Only that task refines what has no solution, which is what forbidding a search asks for.
    inputs.settings.task = placed.verdict == Verdict::NoSolution ? Task::Refine : Task::Run;
    monitor_.on_message = nullptr;  // Its R is by scales that differ a little from the log's.
    Result result = with_refinement(std::move(placed), inputs, job_);
    write_own_files(result);
    if (!result.refined) throw InputError("the model could not be refined; the warnings say why");
    log_.set_r("ini_overall_r", result.fit->r_work);
    log_.set_r("ini_free_r", result.fit->r_free);
    log_.set_r("overall_r", result.refined->fit.r_work);
    log_.set_r("free_r", result.refined->fit.r_free);
    log_.set("cycles", std::to_string(result.refined->cycle_count()));
    log_.say(fmt::format("Restrained refinement: {} -> {}", r_factors(*result.fit),
                         r_factors(result.refined->fit)));
    for (const std::string& note : result.refined->notes) log_.say(in_dimples_words(note));
    return result;
  }

  void write_own_files(const Result& result) {
    for (const std::string& warning : warnings_of(result)) log_.warn(in_dimples_words(warning));
    Request job = request_.job;
    job.data = sorted_.data;
    job.models = {{best_->model}};
    job.prefix = dimple_prefix(request_);
    ThreadPool& threads = job_.hardware.threads();
    outputs_.stage(result, threads, true);
    record_.lap("write");
    monitor_.check_cancelled();
    outputs_.commit(run_json(record_, job, outputs_.paths(), threads.size()));
  }

  std::vector<MapFeature> list_blobs(const ModelFit& fit) {
    log_.begin_step("find-blobs");
    log_.set_features("blobs", "scores", fit.blobs, &MapFeature::score);
    std::string info = "Blob scores:";
    for (std::size_t i = 0; i < std::min(fit.blobs.size(), kMostScoresListed); ++i)
      info += fmt::format(" {:.0f}", as_logged(fit.blobs[i].score));
    log_.set("info", info);
    log_.say(fit.blobs.empty() ? "No blobs found." : info);
    return fit.blobs;
  }

  void list_anomalous_peaks(const Result& result) {
    if (!result.dataset.data.has_bijvoet_pairs)
      return log_.warn("--anode is ignored: the data have no Bijvoet pairs.");
    const std::vector<MapFeature>& peaks = result.refined->fit.anomalous_peaks;
    log_.begin_step("anode");
    log_.set("prog", "sixfold");
    log_.set_features("peaks", "heights", peaks, &MapFeature::height);
    log_.say(fmt::format("Anomalous peaks: {}", peaks.size()));
    for (const MapFeature& peak : peaks) {
      log_.say(fmt::format("  {:5.1f} rms at {:.2f} {:.2f} {:.2f}, {:.1f} A from {}", peak.height,
                           peak.position.x, peak.position.y, peak.position.z, peak.distance,
                           peak.nearest_residue));
    }
  }

  const DimpleRequest& request_;
  Protection protection_;
  Files files_;  ///< It is checked before `outputs_` removes anything.
  Outputs outputs_;
  Log log_;
  Monitor monitor_;
  RunRecord record_;
  JobContext job_;
  SortedFiles sorted_;
  std::optional<Attempt> best_;
};

}  // namespace
}  // namespace sixfold::dimple

void sixfold::run_dimple(const DimpleRequest& request, Hardware& hardware, const Monitor& monitor) {
  try {
    dimple::Run(request, hardware, monitor).run();
  } catch (const InputError& error) {
    throw InputError(dimple::in_dimples_words(error.what()));
  }
}
