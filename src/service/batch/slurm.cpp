#include "slurm.hpp"

#include <algorithm>
#include <chrono>
#include <set>
#include <sstream>
#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "sixfold/core/shell.hpp"
#include "sixfold/core/stopwatch.hpp"
#include "sixfold/report/atomic_file.hpp"
#include "sixfold/service/batch/manifest.hpp"
#include "sixfold/service/batch/system.hpp"

namespace sixfold {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostTasks = 1000;  ///< Slurm's default MaxArraySize admits no more.
constexpr int kMostFruitlessArrays = 3;
constexpr double kLongestSilence =
    3600;  ///< Seconds for which squeue may fail, as it does while Slurm restarts.

std::string trimmed(const std::string& text) { return text.substr(0, text.find_last_not_of(" \n") + 1); }

/// The first is for MaxArraySize and max_array_tasks, and the second for a user's or a QOS's MaxSubmitJobs.
bool complains_of_size(const std::string& errors) {
  return errors.find("Invalid job array specification") != std::string::npos ||
         errors.find("MaxSubmitJob") != std::string::npos;
}

struct QueueView {
  std::set<std::string> arrays;
  int running = 0;
  int waiting = 0;
  std::string why_waiting;
  std::string failure;  ///< Unless empty, squeue gave no answer.

  bool may_be_busy() const { return !arrays.empty() || !failure.empty(); }
};

/// The latest array of a batch. Its name is recorded before it is submitted, and is part of its script's, so
/// it is found in the queue even if the run that submitted it was killed before it learnt the job id.
class JobArray {
 public:
  explicit JobArray(const fs::path& output) : folder_(private_folder(output) / "slurm") {
    const std::vector<Fields> lines = decode_lines(read_whole_file(record()).value_or(""));
    if (lines.empty() || lines[0].size() != 3) return;
    name_ = lines[0][0];
    id_ = lines[0][1];
    cluster_ = lines[0][2];
  }

  const std::string& id() const { return id_; }
  fs::path logs() const { return folder_ / "logs"; }

  /// False if the cluster takes no array of so many tasks.
  bool submit(const std::string& plan, std::size_t tasks, const SlurmOptions& options) {
    create_folder(logs());
    name_ = random_token();
    save();
    write_file_atomically(file(".plan"), plan);
    write_file_atomically(file(".sh"), script(options));
    // These variables stand for options that check_slurm_options refuses.
    const CommandOutput answer = run_command(sbatch_command(tasks, options),
                                             {"SBATCH_WAIT=", "SBATCH_ARRAY_INX=", "SBATCH_TEST_ONLY="});
    if (!answer.succeeded && tasks > 1 && complains_of_size(answer.errors)) {
      forget();
      return false;
    }
    if (!answer.succeeded) refuse(trimmed(answer.errors));
    // Sites' wrappers may print more; the last line is "ID" or "ID;CLUSTER".
    const std::string output = trimmed(answer.output);
    std::istringstream line(output.substr(output.rfind('\n') + 1));
    std::getline(line, id_, ';');
    std::getline(line, cluster_);
    if (!parse_field<long>(id_)) refuse("it gave no job id. " + trimmed(answer.errors));
    save();
    return true;
  }

  QueueView look() const {
    QueueView view;
    if (name_.empty()) return view;
    // SQUEUE_ variables filter the list.
    const CommandOutput answer =
        run_command(on_cluster({"squeue", "--all", "--array", "--noheader",
                                fmt::format("--user={}", getuid()), "--format=%F|%t|%r|%o"}),
                    {"SQUEUE_"});
    if (!answer.succeeded) view.failure = "squeue failed: " + trimmed(answer.errors);
    std::istringstream lines(answer.output);
    for (std::string line; std::getline(lines, line);) {
      std::istringstream fields(line);
      std::string array;
      std::string state;
      std::string reason;
      for (std::string* field : {&array, &state, &reason}) std::getline(fields, *field, '|');
      if (array.empty() || (array != id_ && line.find(name_) == std::string::npos)) continue;
      view.arrays.insert(array);
      ++(state == "PD" ? view.waiting : view.running);
      if (state == "PD") view.why_waiting = reason;
    }
    return view;
  }

  void cancel() const {
    for (const std::string& array : look().arrays) run_command(on_cluster({"scancel", array}), {"SCANCEL_"});
  }

  /// For an array that has left the queue.
  void forget() {
    for (const fs::path& path : {file(".plan"), file(".sh"), record()}) fs::remove(path);
    name_ = id_ = cluster_ = "";
  }

 private:
  fs::path record() const { return folder_ / "array"; }
  fs::path file(const char* extension) const { return folder_ / (name_ + extension); }
  void save() const { write_file_atomically(record(), encode_fields({name_, id_, cluster_})); }

  Fields on_cluster(Fields command) const {
    if (!cluster_.empty()) command.push_back("--clusters=" + cluster_);
    return command;
  }

  std::string script(const SlurmOptions& options) const {
    std::string text = "#!/bin/sh\nexec ";
    for (const std::string& word : options.task_command) text += shell_quoted(word) + ' ';
    return text + shell_quoted(file(".plan").string()) + " \"$SLURM_ARRAY_TASK_ID\"\n";
  }

  /// Later options win, so the user may replace the name and the logs.
  Fields sbatch_command(std::size_t tasks, const SlurmOptions& options) const {
    std::string pattern;
    for (const char c : logs().string()) pattern.append(c == '%' ? 2 : 1, c);
    Fields command{"sbatch",
                   "--parsable",
                   "--job-name=sixfold",
                   "--open-mode=append",
                   "--output=" + pattern + "/%A_%a.log",
                   fmt::format("--array=0-{}", tasks - 1)};
    if (options.most_tasks_at_once > 0) command.back() += fmt::format("%{}", options.most_tasks_at_once);
    command.insert(command.end(), options.sbatch_options.begin(), options.sbatch_options.end());
    command.push_back(file(".sh"));
    return command;
  }

  /// The record stays: after a time-out, Slurm may have taken the array all the same.
  [[noreturn]] static void refuse(const std::string& why) {
    const std::string message = "sbatch did not take the array: " + why;
    for (const char* passing : {"Unable to contact", "timed out", "temporarily"}) {
      if (why.find(passing) != std::string::npos) throw ResourceError(message);
    }
    throw InputError(message);
  }

  fs::path folder_;
  std::string name_;
  std::string id_;
  std::string cluster_;
};

/// The output folder, and then a line for each job: its task, id, folder and words.
std::string plan_of(const fs::path& output, const std::vector<BatchJob*>& jobs, std::size_t jobs_per_task) {
  std::string plan = encode_fields({output});
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    Fields line{std::to_string(i / jobs_per_task), jobs[i]->id, jobs[i]->job.folder};
    line.insert(line.end(), jobs[i]->job.words.begin(), jobs[i]->job.words.end());
    plan += encode_fields(line);
  }
  return plan;
}

void gather(Campaign& campaign, Ledger& ledger) {
  for (BatchJob* job : campaign.pending()) {
    if (std::optional<JobOutcome> outcome = ledger.outcome(*job))
      campaign.conclude(*job, std::move(*outcome));
  }
}

void pause(double seconds, const Monitor& monitor) {
  for (const Stopwatch waited; waited.seconds() < seconds;) {
    monitor.check_cancelled();
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

/// The queue, and then what has finished: in that order, no job of an array that has gone is missed.
QueueView take_in(Campaign& campaign, Ledger& ledger, const JobArray& array) {
  QueueView view = array.look();
  gather(campaign, ledger);
  return view;
}

/// An array that has gone with jobs undone gets a second look, in case a task was just being requeued.
QueueView look_for(Campaign& campaign, Ledger& ledger, const JobArray& array) {
  QueueView view = take_in(campaign, ledger, array);
  if (view.may_be_busy() || array.id().empty() || campaign.pending().empty()) return view;
  pause(1, campaign.monitor);
  return take_in(campaign, ledger, array);
}

void follow(Campaign& campaign, JobArray& array) {
  const Stopwatch followed;
  std::optional<Stopwatch> silence;
  Ledger ledger(campaign.output);
  for (QueueView view; (view = look_for(campaign, ledger, array)).may_be_busy();) {
    if (view.failure.empty()) {
      silence.reset();
    } else if (!silence) {
      silence.emplace();
      campaign.monitor.warning(view.failure);
    } else if (silence->seconds() > kLongestSilence) {
      throw ResourceError(view.failure + "; run this command again to go on following the array");
    }
    const std::string why = view.why_waiting.empty() ? "" : " (" + view.why_waiting + ")";
    campaign.show_progress(fmt::format("{} tasks running, {} waiting{}", view.running, view.waiting, why));
    // Short arrays are answered quickly, and long ones do not burden the controller.
    pause(std::clamp(followed.seconds() / 10, 1.0, 30.0), campaign.monitor);
  }
  array.forget();
}

/// A job that outgrows its task's time or memory must not hold others back. So after a fruitless array each
/// task has one job, and if not all fit, each array takes the next ones.
std::vector<BatchJob*> jobs_for_array(std::vector<BatchJob*> jobs, int fruitless, std::size_t most_tasks) {
  if (fruitless == 0 || jobs.size() <= most_tasks) return jobs;
  const auto first = static_cast<std::ptrdiff_t>((fruitless - 1) * most_tasks % jobs.size());
  std::ranges::rotate(jobs, jobs.begin() + first);
  jobs.resize(most_tasks);
  return jobs;
}

void submit_until_done(Campaign& campaign, JobArray& array, const SlurmOptions& options) {
  int fruitless = 0;
  std::size_t most_tasks = kMostTasks;
  for (std::vector<BatchJob*> jobs = campaign.pending(); !jobs.empty();) {
    campaign.monitor.check_cancelled();
    if (fruitless == kMostFruitlessArrays) {
      throw ResourceError(fmt::format(
          "{} arrays in a row finished none of the {} jobs left; see {}, and check sbatch's --time and --mem",
          fruitless, jobs.size(), array.logs().string()));
    }
    const std::vector<BatchJob*> chosen = jobs_for_array(jobs, fruitless, most_tasks);
    const std::size_t wanted = fruitless > 0 ? 1 : options.jobs_per_task;
    const std::size_t jobs_per_task = std::max(wanted, (chosen.size() - 1) / most_tasks + 1);
    const std::size_t tasks = (chosen.size() - 1) / jobs_per_task + 1;
    if (!array.submit(plan_of(campaign.output, chosen, jobs_per_task), tasks, options)) {
      most_tasks = tasks / 2;
      continue;
    }
    campaign.monitor.message(
        fmt::format("submitted array {}: {} jobs in {} tasks", array.id(), chosen.size(), tasks));
    follow(campaign, array);
    const std::size_t before = std::exchange(jobs, campaign.pending()).size();
    fruitless = jobs.size() == before ? fruitless + 1 : 0;
  }
}

}  // namespace

void check_slurm_options(const SlurmOptions& options) {
  if (!options.sbatch_options.empty() && !options.sbatch_options[0].starts_with('-')) {
    throw InputError(fmt::format("'{}' is not an option for sbatch; a batch takes one manifest",
                                 options.sbatch_options[0]));
  }
  for (const std::string& word : options.sbatch_options) {
    const std::string name = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
    for (const char* ours : {"-a", "--array", "-W", "--wait", "--wrap", "--test-only", "-Q", "--quiet"}) {
      // sbatch takes abbreviations.
      if (name != ours && (name.size() <= 2 || !std::string_view(ours).starts_with(name))) continue;
      throw InputError(
          fmt::format("sbatch's {} cannot be passed on: the batch lays out and follows the array; see "
                      "--jobs-per-task and --max-tasks",
                      name));
    }
  }
}

void refuse_if_array_is_queued(const fs::path& output) {
  QueueView view;
  try {
    view = JobArray(output).look();
  } catch (const InputError&) {
    return;  // There is no Slurm here: the folder was copied from a cluster.
  }
  if (view.arrays.empty()) return;
  throw InputError(fmt::format(
      "{0}: Slurm array {1} is still writing here; follow it with --slurm, or stop it with scancel {1}",
      output.string(), *view.arrays.begin()));
}

void run_on_slurm(Campaign& campaign, const SlurmOptions& options) {
  JobArray array(campaign.output);
  try {
    if (const QueueView view = array.look(); !view.arrays.empty()) {
      campaign.monitor.message(fmt::format("following array {}, from an earlier run", *view.arrays.begin()));
    }
    follow(campaign, array);
    submit_until_done(campaign, array, options);
  } catch (const Cancelled&) {
    array.cancel();
    throw;
  }
}

void run_slurm_task(const fs::path& plan, int task, const WorkerOptions& worker, const Monitor& monitor) {
  const std::vector<Fields> lines = decode_lines(read_whole_file(plan).value_or(""));
  if (lines.empty())
    throw InputError(plan.string() + ": cannot be read; every node must see the output folder");
  Campaign campaign{lines[0].at(0), {}, monitor};
  Ledger ledger(campaign.output);
  for (const Fields& line : lines) {
    if (line.size() <= 3 || parse_field<int>(line[0]) != task) continue;
    BatchJob& job = campaign.jobs.emplace_back(line[1], JobWords{{line.begin() + 3, line.end()}, line[2]},
                                               campaign.output);
    // Slurm may have requeued this task.
    job.outcome = ledger.outcome(job);
  }
  run_here(campaign, worker);
}

}  // namespace sixfold
